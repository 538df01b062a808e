from django.db import migrations

from cmb.migrations._topics import AFTER, BEFORE, carry_over, one_id


class Migration(migrations.Migration):
    dependencies = [("contacts", "0001_initial"), AFTER]
    run_before = [BEFORE]
    operations = [
        carry_over("contacts.changed", "contacts.index", "contacts.changed", one_id("profile")),
    ]
