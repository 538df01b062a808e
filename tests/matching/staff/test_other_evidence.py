from matching.safety import reports
from matching.safety.models import Report
from tests.matching.staff.scenes import reported_member


def test_another_apps_evidence_is_shown_as_text_once_the_messages_are_opened(town, signed_in):
    with reports.EVIDENCE.isolated():
        reports.EVIDENCE.add("gifts", lambda report: [{"note": "<b>café</b>"}])
        reports.EVIDENCE.add("waves", lambda report: [])
        reported_member()
    client, path = signed_in("someone", "Moderator"), f"/admin/safety/report/{Report.objects.get().pk}/change/"
    closed, opened = client.get(path).text, client.get(f"{path}?messages").text
    assert "Gifts at that time" in closed
    assert "café" not in closed
    assert "&lt;b&gt;café&lt;/b&gt;" in opened
    assert "Waves" not in opened
