from datetime import datetime
from typing import Any, TypedDict

from cmb import indexes, personal_data
from cmb.events import batch_subscriber
from cmb.indexes import Index
from cmb.redis.client import get_bulk_client
from matching.contacts import hiding, services, sets
from matching.contacts.events import ContactsChanged
from matching.contacts.models import ContactList, HiddenFrom
from matching.contacts.sets import ContactSets


def rebuild() -> None:
    # Redis may hold sets that SQL, having gone back in time, has no row for.
    held = ContactSets(get_bulk_client()).owners()
    services.reindex(sorted(held.union(ContactList.objects.values_list("pk", flat=True))))


indexes.register(Index("contact sets", sets.VERSION, sets.KEYS, rebuild))


@batch_subscriber(services.SUBSCRIBER, ContactsChanged, writes_index=True)
def index_contacts(changes: list[ContactsChanged]) -> None:
    services.reindex([change.profile for change in changes])


class ExportedContacts(TypedDict):
    count: int


@personal_data.exporter("contacts", ContactList, shape=ExportedContacts)
def export_contacts(member: int) -> dict[str, int]:
    """Only keyed hashes are held, which would tell the member nothing."""
    return {"count": services.count_contacts(member)}


@personal_data.eraser("contacts", ContactList)
def erase_contacts(member: int) -> None:
    # The row stays, emptied: it is how a rebuild knows to clear an older Redis's copy.
    if ContactList.objects.filter(pk=member).update(hashes=b"", upload_day=None, uploads=0):
        services.reindex([member])


class ExportedHiddenFrom(TypedDict):
    hint: str
    created_at: datetime


@personal_data.exporter("hidden_from", HiddenFrom, shape=list[ExportedHiddenFrom])
def export_hidden_from(member: int) -> list[Any]:
    return list(hiding.entries_of(member).order_by("pk").values("hint", "created_at"))


@personal_data.eraser("hidden from", HiddenFrom)
def erase_hidden_from(member: int) -> None:
    hiding.entries_of(member).delete()
