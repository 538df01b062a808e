import pytest

from matching.people.attributes import definitions
from matching.people.models import Attribute
from matching.safety.reports import file_report
from tests.attributes import ANSWERS, define
from tests.people import person

pytestmark = pytest.mark.usefixtures("town")


def relabel(client, label, *options):
    tongues = Attribute.objects.get(key="tongues")
    form = {"label": label, "options-TOTAL_FORMS": 3, "options-INITIAL_FORMS": 3}
    for index, (option, text) in enumerate(zip(tongues.options.all(), options, strict=True)):
        form |= {f"options-{index}-id": option.pk, f"options-{index}-label": text}
    return client.post(f"/admin/people/attribute/{tongues.pk}/change/", form)


def test_staff_edit_labels_but_cannot_swap_them(admin_client, moderator):
    define()
    assert "Height in cm" in moderator.get("/admin/people/attribute/").text
    assert relabel(moderator, "Speaks", "Inglês", "Portuguese", "C").status_code == 403
    assert "Another option has" in relabel(admin_client, "Speaks", "Portuguese", "English", "C").text
    assert relabel(admin_client, "Speaks", "Inglês", "Portuguese", "C").status_code == 302
    tongues = definitions.current().attributes["tongues"]
    assert (tongues.label, tongues.options["en"].label) == ("Speaks", "Inglês")


def test_a_moderator_reads_shown_answers_only(moderator):
    define()
    member = person(attributes=ANSWERS | {"faith": "buddhist"})
    report = file_report(person().pk, member.pk, reason="spam")
    member.change(attributes={"faith": "buddhist", "height": 199})
    page = moderator.get(f"/admin/safety/report/{report.pk}/change/").text
    assert all(text in page for text in ("English, Portuguese", "&lt;b&gt;", "199", "Hidden by the member"))
    assert "buddhist" not in page


def test_staff_remove_an_answer(admin_client):
    define()
    member = person(attributes=ANSWERS)
    path = f"/admin/people/profile/{member.pk}/change/"
    form = admin_client.get(path).context["adminform"].form
    values = {field.name: field.value() for field in form if field.value() is not None}
    assert admin_client.post(path, values | {"remove_answers": ["motto"]}).status_code == 302
    assert member.get("me/")["attributes"].keys() == {"faith", "height", "tongues"}
