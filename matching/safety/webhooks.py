"""What webhooks say of reports and sanctions. What the reporter or the moderator wrote stays here."""

from cmb.webhooks.payloads import Data, webhook
from matching.people.webhooks import members
from matching.safety.events import Reported, Sanctioned
from matching.safety.models import Report, Sanction


@webhook(Reported)
def describe_report(event: Reported) -> Data:
    public_id = Report.objects.values_list("public_id", flat=True).get(pk=event.report)
    reporter, reported = members(event.reporter, event.reported)
    return {"report": public_id, "reporter": reporter, "reported": reported, "reason": event.reason}


@webhook(Sanctioned)
def describe_sanction(event: Sanctioned) -> Data:
    until = Sanction.objects.values_list("until", flat=True).get(pk=event.sanction)
    return {"member": members(event.profile)[0], "kind": event.kind, "until": until}
