from datetime import timedelta

from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.utils import timezone

LIKE = 3


def mark_answers(apps: Apps, _: BaseDatabaseSchemaEditor) -> None:
    """Only those that an allowance could still count."""
    likes = apps.get_model("decisions", "Decision").objects.filter(verdict=LIKE)
    outer = models.OuterRef
    earlier = likes.filter(viewer=outer("candidate"), candidate=outer("viewer"), at__lt=outer("at"))
    likes.filter(models.Exists(earlier), at__gt=timezone.now() - timedelta(days=2)).update(free=True)


class Migration(migrations.Migration):
    dependencies = [("decisions", "0003_withdrawals_and_subjects")]

    operations = [
        migrations.AddField(
            "decision",
            "free",
            models.BooleanField(db_default=False, help_text="A like in answer to a known one. It spends no allowance."),
        ),
        migrations.RunPython(mark_answers, migrations.RunPython.noop),
    ]
