from django.core.exceptions import RequestDataTooBig
from rest_framework.exceptions import APIException, AuthenticationFailed, NotAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ViewSet

from matching.people.authentication import claim_of, sign_in


class ClaimViewSet(ViewSet):
    """`claim_actions` pass `claim_of(request)` to a service, which checks the token in its own statement."""

    claim_actions: tuple[str, ...] = ("create",)
    permission_classes = ()  # Authentication itself refuses a request without a token.

    def perform_authentication(self, request: Request) -> None:
        if self.action not in self.claim_actions:
            super().perform_authentication(request)

    def handle_exception(self, exc: Exception) -> Response:
        """A stranger is told 401, and not what else is wrong with their request."""
        is_refused = isinstance(exc, AuthenticationFailed | NotAuthenticated)
        if isinstance(exc, APIException | RequestDataTooBig) and not is_refused:
            try:
                sign_in(claim_of(self.request))
            except Exception as refusal:
                exc = refusal
        return super().handle_exception(exc)
