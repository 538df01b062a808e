from cmb.errors import DomainError
from matching.screening import checks


def refuse_if_flagged(address: str) -> None:
    """For an address that is new to the service. Members who have one already can still sign in with it."""
    if reason := checks.reasons(checks.ADDRESS_CHECKS, address):
        raise DomainError(reason, code="address_refused", field="email")
