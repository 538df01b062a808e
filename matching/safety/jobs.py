from datetime import time, timedelta

from cmb.queue.jobs import periodic
from matching.safety import reports, sanctions, sealing

periodic("sanctions.lift_expired", every=timedelta(seconds=30))(sanctions.lift_expired)
periodic("reports.drop_old", daily_at=time(4, 20))(reports.drop_old)
periodic("sealed_records.drop_expired", every=timedelta(hours=1))(sealing.drop_expired)
