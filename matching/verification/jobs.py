from datetime import timedelta

from cmb.queue.jobs import job, periodic
from matching.verification import phone_codes, selfies

send_code = job(
    "verification.send_code", queue="sms", threads=4, attempts=5, alert="Codes for phone numbers are not being sent."
)(phone_codes.send_code)


@periodic("verification.drop_expired", every=timedelta(minutes=10), queue="system")
def drop_expired() -> None:
    phone_codes.drop_expired()
    selfies.expire()
