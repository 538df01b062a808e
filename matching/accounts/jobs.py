from datetime import timedelta

from cmb.queue.jobs import periodic
from matching.accounts import age_holds, apple_grants, leaving, personal_data, providers, verification  # noqa: F401 (they register jobs and steps)


@periodic("accounts.drop_expired_codes", every=timedelta(minutes=10), queue="system")
def drop_expired() -> None:
    verification.drop_expired()
    providers.drop_expired()
    apple_grants.drop_unassigned()
    age_holds.drop_expired()
