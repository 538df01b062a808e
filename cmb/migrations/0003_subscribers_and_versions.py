from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("cmb", "0002_throttle_window")]
    operations = [
        migrations.AddField("outboxrow", "subscriber", models.TextField(default=""), preserve_default=False),
        migrations.AddField(
            "outboxrow",
            "payload",
            models.TextField(default="", help_text="The event, as JSON."),
            preserve_default=False,
        ),
        migrations.AlterModelTable("redismark", "cmb_redismark"),
        migrations.RenameModel("RedisMark", "RedisState"),
        migrations.RenameField("redisstate", "mending", "rebuilding"),
        migrations.AddField(
            "redisstate",
            "versions",
            models.TextField(default="{}", help_text="The layout in which each index was built, as JSON."),
        ),
    ]
