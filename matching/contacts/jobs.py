from cmb import mending, outbox
from matching.contacts import services
from matching.contacts.models import ContactList


@outbox.effect(services.CONTACTS_CHANGED)
def index_contacts(subjects: list[str]) -> None:
    services.reindex(list(map(int, subjects)))


@mending.step("the contact sets")
def rebuild_contacts() -> None:
    # A list that is removed keeps its row, emptied, so this also clears what an older Redis still holds.
    services.reindex(list(ContactList.objects.values_list("pk", flat=True)))
