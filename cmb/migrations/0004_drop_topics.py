"""By now each app has copied the rows with a topic for its own subscribers: see `_topics`."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("cmb", "0003_subscribers_and_versions")]
    operations = [
        migrations.RunSQL("DELETE FROM cmb_outboxrow WHERE subscriber = ''", migrations.RunSQL.noop),
        migrations.RemoveField("outboxrow", "topic"),
        migrations.RemoveField("outboxrow", "subject"),
    ]
