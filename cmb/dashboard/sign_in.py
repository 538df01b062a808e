"""Staff sign-in, with a limit on guessing."""

from datetime import timedelta
from typing import Any

from django.core.exceptions import ValidationError
from unfold.forms import AuthenticationForm

from cmb.errors import OverloadedError, ThrottledError
from cmb.runtime.slots import PASSWORD_HASHING
from cmb.throttling import Throttle, client_address

WINDOW = timedelta(minutes=15)
# The tightest limit is on a name from one address, so that a guesser elsewhere cannot lock its owner out.
PER_NAME_AND_ADDRESS = Throttle("staff-sign-in", 5, WINDOW, guards_a_secret=True)
PER_ADDRESS = Throttle("staff-sign-in-address", 100, WINDOW, guards_a_secret=True)
PER_NAME = Throttle("staff-sign-in-name", 50, WINDOW, guards_a_secret=True)


class ThrottledSignInForm(AuthenticationForm):  # type: ignore[misc]
    retry_after = 0

    def clean(self) -> Any:
        name, address = self.cleaned_data.get("username", "").casefold(), client_address(self.request)
        try:
            PER_NAME_AND_ADDRESS.spend((name, address))
            PER_ADDRESS.spend(address)
            PER_NAME.spend(name)
        except ThrottledError as error:
            self.retry_after = error.retry_after
            raise ValidationError(f"Too many attempts. Try again in {-(-error.retry_after // 60)} min.") from error
        self.request.second_factor_follows = True
        try:
            with PASSWORD_HASHING.taken():
                cleaned = super().clean()
        except OverloadedError as error:
            raise ValidationError(error.message) from error
        if self.get_user():
            PER_NAME_AND_ADDRESS.reset((name, address))
        return cleaned
