from django.db import migrations

from cmb.migrations._topics import AFTER, BEFORE, carry_over, one_id


class Migration(migrations.Migration):
    dependencies = [("feed", "0002_dormancy_and_allowance_days"), AFTER]
    run_before = [BEFORE]
    operations = [
        carry_over("profile.changed", "feed.drop_unserved", "member.changed", one_id("profile")),
        carry_over("pass.undone", "feed.return_card", "pass.undone", one_id("viewer")),
    ]
