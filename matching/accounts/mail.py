"""Sending members e-mail, from a worker."""

from smtplib import SMTPException, SMTPRecipientsRefused

from django.conf import settings
from django.core.mail import send_mail
from django.template.loader import render_to_string

from cmb import events
from matching.accounts.events import SignInChanged
from matching.accounts.models import Notice


def send(template: str, email: str, **context: object) -> None:
    """The template's first paragraph is the subject."""
    text = render_to_string(f"account/{template}_email.txt", {"app": settings.APP_NAME, **context})
    subject, _, body = text.strip().partition("\n\n")
    try:
        send_mail(subject, f"{body}\n", None, [email])
    except SMTPRecipientsRefused as refusal:
        # A mistyped address is not worth a retry. No address may reach a log or a dead letter, which outlive erasure.
        if waiting := [code for code, _ in refusal.recipients.values() if code < 500]:
            raise SMTPException(f"The mail server put the recipient off, with {waiting[0]}.") from None


def tell_of_change(profile_id: int, email: str, change: str, *, provider: str = "") -> None:
    """Call it in the transaction that makes the change."""
    if email:
        notice = Notice.objects.create(profile_id=profile_id, email=email, change=change, provider=provider)
        events.publish(SignInChanged(notice.pk))


def send_notice(notice_id: str) -> None:
    for notice in Notice.objects.filter(pk=notice_id):
        send("link" if notice.provider else "change", notice.email, change=notice.change, provider=notice.provider)
        notice.delete()
