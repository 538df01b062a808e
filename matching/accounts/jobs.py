from datetime import timedelta

from cmb.queue.jobs import job, periodic
from matching.accounts import age_holds, apple_grants, erasure, mail, providers, sanction_mail, verification

send_code = job(
    "accounts.send_code", queue="mail", threads=4, alert="Codes to sign up and sign in are not being mailed."
)(verification.send_code)
send_notice = job("accounts.send_notice", queue="mail")(mail.send_notice)
send_sanction = job("accounts.send_sanction", queue="mail")(sanction_mail.send_sanction)
send_appeal_answer = job("accounts.send_appeal_answer", queue="mail")(sanction_mail.send_appeal_answer)

# With the queue's back-off, these attempts outlast a day's outage of the photo storage.
erase = job("accounts.erase", queue="erasure", attempts=40)(erasure.finish_erasure)
erase_again = job("accounts.erase_again", queue="erasure", attempts=40)(erasure.finish_erasure)

# One job for both of Apple's calls, so that a revocation cannot overtake the exchange that yields its token.
settle_apple_grant = job(
    "accounts.settle_apple_grant", queue="apple", attempts=40, backoff=timedelta(seconds=5), threads=4
)(apple_grants.settle)


@periodic("accounts.drop_expired_codes", every=timedelta(minutes=10), queue="system")
def drop_expired() -> None:
    verification.drop_expired()
    providers.drop_expired()
    apple_grants.drop_unassigned()
    age_holds.drop_expired()
