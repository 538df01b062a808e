from typing import Any

from django.conf import settings
from django.db import migrations, models

from cmb.config.hash_key import fingerprint


def record_hash_key(apps: Any, _editor: Any) -> None:
    apps.get_model("cmb", "HashKeyRecord").objects.create(pk=1, fingerprint=fingerprint(settings.HASH_KEY))


class Migration(migrations.Migration):
    dependencies = [("cmb", "0004_drop_topics")]
    operations = [
        migrations.AddField(
            "redisstate",
            "beat",
            models.BigIntegerField(default=0, help_text="Counted here first. If Redis's is higher, SQL went back."),
        ),
        migrations.CreateModel(
            "HashKeyRecord",
            [
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("fingerprint", models.CharField(max_length=64)),
            ],
        ),
        migrations.RunPython(record_hash_key, migrations.RunPython.noop),
    ]
