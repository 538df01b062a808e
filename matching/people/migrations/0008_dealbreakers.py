from django.db import migrations, models

DEFAULTS = {"dealbreakers_json": "{}", "packed_answers": "", "packed_dealbreakers": "", "packed_record": ""}


class Migration(migrations.Migration):
    dependencies = [("people", "0007_plans")]
    operations = [
        migrations.AddField("profile", name, models.TextField(db_default=default, default=default, editable=False))
        for name, default in DEFAULTS.items()
    ]
