"""Devices' push tokens."""

from datetime import datetime

from django.db import IntegrityError, transaction
from django.utils import timezone

from cmb.errors import ConflictError, DomainError
from matching.chat.models import PushToken
from matching.chat.push import services


def register(api_token_id: int, *, service: str, token: str) -> None:
    """A push token names one installed app, so it leaves whoever signed in there before."""
    cleaned = token
    if direct := services.configured().get(service):
        try:
            cleaned = direct.clean_token(token)
        except ValueError as error:
            raise DomainError(str(error), field="token") from None
    try:
        with transaction.atomic():
            PushToken.objects.filter(token__in={token, cleaned}).delete()
            PushToken(api_token_id=api_token_id, service=service, token=cleaned, registered_at=timezone.now()).save()
    except IntegrityError:
        raise ConflictError("Another request changed this device at the same moment. Try again.") from None


def drop_dead(device: int, since: datetime) -> None:
    """Unless the app has registered since: then it was installed again, or has a new token."""
    PushToken.objects.filter(pk=device).exclude(registered_at__gt=since).delete()
