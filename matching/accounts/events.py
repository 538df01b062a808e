"""What this app publishes. Ids are primary keys."""

from cmb.events import Event


class CodeRequested(Event, frozen=True, tag="account.code_requested"):
    verification: int


class SignInChanged(Event, frozen=True, tag="account.sign_in_changed"):
    """A password, an address or a provider. The notice says which, and whom to tell."""

    notice: int


class AppleGrantReceived(Event, frozen=True, tag="account.apple_grant_received"):
    grant: int
