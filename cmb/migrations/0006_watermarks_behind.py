from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("cmb", "0005_hash_key_and_beat")]

    operations = [
        migrations.AddField(
            model_name="redisstate",
            name="behind",
            field=models.TextField(db_default="{}", help_text="The lower counts of keys that were down, as JSON."),
        ),
    ]
