from django.db import migrations

from cmb.migrations._topics import AFTER, BEFORE, carry_over, one_id


class Migration(migrations.Migration):
    dependencies = [("learning", "0001_initial"), AFTER]
    run_before = [BEFORE]
    operations = [
        carry_over("profile.changed", "learning.refill_changed", "member.changed", one_id("profile")),
        carry_over("vectors.went_live", "learning.ensure_ranking", "vectors.went_live", one_id("version")),
        carry_over("vectors.rolled_back", "learning.rank_again", "vectors.rolled_back", one_id("version")),
        carry_over(
            "vectors.table_released", "learning.drop_table", "vectors.table_released", lambda name: {"table": name}
        ),
    ]
