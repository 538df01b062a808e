"""Conversations that went wrong: most wait in the moderation queue, and two have been dealt with."""

from collections.abc import Sequence
from datetime import timedelta

from django.utils import timezone

from matching.chat.messages import send_message
from matching.decisions.models import Match
from matching.demo.people import LOGINS
from matching.people.models import Profile
from matching.safety import sanctions
from matching.safety.models import Report, ReportReason
from matching.safety.reports import file_report

# The reason, the message, and what the reporter says of it.
COMPLAINTS = [
    (ReportReason.HARASSMENT, "Answer me. Answer me now.", "Keeps writing after I said no."),
    (ReportReason.SCAM, "Could you lend me the fare to come and see you?", "Asked for money on the first day."),
    (ReportReason.SPAM, "Follow my page for more.", "Only here to advertise."),
    (ReportReason.HARASSMENT, "Your photo is awful.", "Rude from the start."),
    (ReportReason.SCAM, "I know an investment that cannot lose.", "Wants my bank details."),
]


def invent_reports(people: Sequence[Profile]) -> None:
    matches = Match.objects.filter(low__gt=people[len(LOGINS)].pk).order_by("-created_at")[: len(COMPLAINTS)]
    reports = []
    for match, (reason, text, details) in zip(matches, COMPLAINTS, strict=False):
        send_message(match.low_id, match.public_id, text="Hello!", client_id="1")
        sent, _ = send_message(match.high_id, match.public_id, text=f"{text} (An invented message.)", client_id="1")
        reports.append(file_report(match.low_id, match.high_id, reason=reason, details=details, message=sent["id"]))
    if len(reports) == len(COMPLAINTS):
        _deal_with(*reports[-2:])


def _deal_with(rude: Report, fraud: Report) -> None:
    sanctions.warn(rude.reported_id, by=None, reason="Please be kind. (An invented warning.)", report=rude)
    until = timezone.now() + timedelta(days=30)
    sanctions.suspend(fraud.reported_id, until=until, by=None, reason="An invented suspension.", report=fraud)
