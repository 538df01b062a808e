import django.core.validators
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("feed", "0004_trial_seed"),
    ]

    operations = [
        migrations.AlterField(
            model_name="recommender",
            name="trial_weight",
            field=models.FloatField(
                default=1,
                help_text="Its weight for the members in blend B of a split.",
                validators=[
                    django.core.validators.MinValueValidator(0),
                    django.core.validators.MaxValueValidator(1000),
                ],
                verbose_name="weight in B",
            ),
        ),
    ]
