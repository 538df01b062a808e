from django.db import migrations, models

# Where people were at an earlier like is not known, so it keeps the distance that its card shows now.
FIX_DISTANCES = """UPDATE decisions_decision SET gap = (
    SELECT (v.x - c.x) * (v.x - c.x) + (v.y - c.y) * (v.y - c.y) + (v.z - c.z) * (v.z - c.z)
    FROM people_profile v, people_profile c WHERE v.id = viewer_id AND c.id = candidate_id
) WHERE verdict = 3"""


class Migration(migrations.Migration):
    dependencies = [("decisions", "0001_initial")]

    operations = [
        migrations.AddField("decision", "gap", models.FloatField(editable=False, null=True)),
        migrations.RunSQL(FIX_DISTANCES, migrations.RunSQL.noop),
    ]
