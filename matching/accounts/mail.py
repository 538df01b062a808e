"""Sending members e-mail, from a worker."""

from django.conf import settings
from django.template.loader import render_to_string

from cmb import events, languages, mail
from matching.accounts.events import SignInChanged
from matching.accounts.models import Notice


def send(template: str, email: str, language: str, **context: object) -> None:
    """The template's first paragraph is the subject."""
    with languages.writing_in(language):
        text = render_to_string(f"account/{template}_email.txt", {"app": settings.APP_NAME, **context})
    subject, _, body = text.strip().partition("\n\n")
    mail.send(subject, f"{body}\n", email)


def tell_of_change(profile_id: int, email: str, change: str, *, provider: str = "") -> None:
    """Call it in the transaction that makes the change."""
    if email:
        notice = Notice.objects.create(profile_id=profile_id, email=email, change=change, provider=provider)
        events.publish(SignInChanged(notice.pk))


def send_notice(notice_id: str) -> None:
    for notice in Notice.objects.select_related("profile").filter(pk=notice_id):
        template = "link" if notice.provider else "change"
        send(template, notice.email, notice.profile.language, change=notice.change, provider=notice.provider)
        notice.delete()
