"""Which accounts are one person's.

An identity is a mailbox, a phone number, or a provider's name and its id for the person. Each one that an account has
ever had is kept as a keyed hash, after deletion too. Accounts that share one, directly or through other accounts, are
one person's.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date
from functools import cache
from hmac import HMAC

from django.conf import settings
from django.db.models import QuerySet
from django.utils.crypto import salted_hmac
from django.utils.encoding import punycode

from cmb import events
from cmb.errors import ConflictError
from cmb.sql import Lock, Statement, insert_many
from matching.people.events import (
    AccountsLinked,
)
from matching.people.models import IdentityHash, Profile

_SHARING = "people_identitymark mine JOIN people_identitymark theirs ON theirs.digest = mine.digest"
_accounts = Statement(
    f"""WITH RECURSIVE found(id) AS (
        SELECT CAST(:profile AS integer)
        UNION SELECT theirs.profile_id FROM {_SHARING} JOIN found ON mine.profile_id = found.id)
    SELECT id FROM found ORDER BY id"""
)
_linked = Statement(
    """SELECT DISTINCT profile_id FROM people_identitymark mine WHERE profile_id IN INTEGERS(:ids) AND (
        SELECT 1 FROM people_identitymark WHERE digest = mine.digest AND profile_id <> mine.profile_id LIMIT 1) = 1"""
)
_holders = Statement(
    "SELECT digest, profile_id FROM people_identitymark WHERE digest IN TEXTS(:digests) AND slot IS NOT NULL"
)
_release = Statement(
    "UPDATE people_identitymark SET slot = NULL WHERE profile_id IN INTEGERS(:ids) AND slot + 0 IS NOT NULL"
)
_gone = Statement(
    "SELECT m.digest FROM people_identitymark m JOIN people_profile p ON p.id = m.profile_id"
    " WHERE m.digest IN TEXTS(:digests) AND p.status IN ('banned', 'deleted')"
)
_marks = Statement(
    """SELECT digest, CASE WHEN slot IS NOT NULL THEN profile_id END,
        (SELECT status IN ('banned', 'deleted') FROM people_profile WHERE id = profile_id)
    FROM people_identitymark WHERE digest IN TEXTS(:digests)"""
)
# No pair has these ids, so `lock_pair` never takes this lock.
_lock_to_link = Lock("SELECT pg_advisory_xact_lock(0, 0)")
_lock_to_read = Lock("SELECT pg_advisory_xact_lock_shared(0, 0)")


def mailbox(email: str) -> str:
    """An address without the variations that reach the same inbox: case, quotes, a +tag, Gmail's dots and the like."""
    name, _, domain = email.lower().rpartition("@")
    name = name.replace('"', "").replace("\\", "").partition("+")[0]
    if not domain.isascii():
        with suppress(UnicodeError):
            domain = punycode(domain)  # As it is when mail is sent, which folds look-alike letters.
    if domain in ("gmail.com", "googlemail.com"):
        name, domain = name.replace(".", ""), "gmail.com"
    return f"{name}@{domain}"


def provider_identity(provider: str, subject: str) -> str:
    return f"{provider} {subject}"  # No address has a space.


def phone_identity(number: str) -> str:
    """From a number in E.164."""
    return f"phone {number}"


def digest(identity: str) -> str:
    keyed = _keyed_hash(settings.HASH_KEY).copy()
    keyed.update(identity.encode())
    return keyed.hexdigest()


def accounts_of(profile_id: int) -> list[int]:
    """All of this person's accounts, oldest first: this one, and deleted ones too."""
    return [found for (found,) in _accounts.rows(profile=profile_id)]


def with_other_accounts(profile_ids: Collection[int]) -> set[int]:
    """Those of many profiles for which `accounts_of` has more to say."""
    return {found for (found,) in _linked.rows(ids=list(profile_ids))}


def hold_links() -> None:
    """Keep `accounts_of` true until the transaction ends, so that an account made this instant is not missed."""
    _lock_to_read.take()


def lock_links() -> None:
    """For a transaction that may link accounts, or that changes several of one person's. Such transactions take turns.

    Call it before locking a row, since whoever has the turn may be waiting for that row.
    """
    _lock_to_link.take()


def own_deleted_accounts(profile_id: int) -> list[int]:
    """Those of `accounts_of` whose data this member may be shown.

    An address can pass to someone else, so a link is enough to hold a block but not to show one. The birth date must
    agree as well.
    """
    if not (others := [one for one in accounts_of(profile_id) if one != profile_id]):
        return []
    born = Profile.objects.values_list("birth_date", flat=True).get(pk=profile_id)
    return list(find(_birth(one, born) for one in others).values_list("profile", flat=True))


def find(identities: Iterable[str]) -> QuerySet[IdentityHash]:
    return IdentityHash.objects.filter(digest__in=list(map(digest, identities)))


def mailbox_holders(emails: Iterable[str]) -> dict[str, set[int]]:
    """The live accounts whose present address is in the mailbox of each of these, where there are any."""
    digests = {email: digest(mailbox(email)) for email in emails}
    holders = _holders_of(digests.values())
    return {email: holders[one] for email, one in digests.items() if one in holders}


def banned_or_deleted(emails: Sequence[str]) -> set[str]:
    """Those of the addresses that a file must not bring in."""
    digests = {email: digest(mailbox(email)) for email in emails}
    gone = {found for (found,) in _gone.rows(digests=list(digests.values()))}
    return {email for email, one in digests.items() if one in gone}


def look_up_mailboxes(emails: Sequence[str]) -> list[tuple[str, str, int | None, bool]]:
    """A row or more for each address: it, its mailbox, who holds that now, and whether no file may bring it in."""
    mailboxes = list(map(mailbox, emails))
    digests = list(map(digest, mailboxes))
    marks: dict[str, list[tuple[int | None, bool]]] = {}
    for one, holder, is_gone in _marks.rows(digests=digests):
        marks.setdefault(one, []).append((holder, bool(is_gone)))
    return [
        (email, box, *mark)
        for email, box, one in zip(emails, mailboxes, digests, strict=True)
        for mark in marks.get(one, ((None, False),))
    ]


def remember(profile_id: int, identities: Iterable[str]) -> None:
    """Call it in the transaction that gives an account a way to sign in."""
    hashes = [IdentityHash(profile_id=profile_id, digest=digest(identity)) for identity in identities]
    IdentityHash.objects.bulk_create(hashes, ignore_conflicts=True)
    announce_links([profile_id])


def set_mailboxes(emails: Mapping[int, str]) -> None:
    """Call it in the transaction that gives these profiles their addresses, or takes them away with an empty one.

    A mailbox that another live account has is a ConflictError, or an IntegrityError if that one took it this instant.
    """
    digests = {pk: digest(mailbox(email)) for pk, email in emails.items() if email}
    holders = _holders_of(digests.values())
    staying = {pk for pk, one in digests.items() if pk in holders.get(one, ())}
    arriving = {pk: one for pk, one in digests.items() if pk not in staying}
    if not holders.keys().isdisjoint(arriving.values()):
        message = "This mailbox has an account, perhaps under another +tag or spelling. Sign in with that address."
        raise ConflictError(message, code="account_exists")
    _release.rows(ids=list(emails.keys() - staying))
    if arriving:
        rows = [(pk, one, 0, False) for pk, one in arriving.items()]
        returning = "ON CONFLICT (digest, profile_id) DO UPDATE SET slot = 0"
        insert_many(IdentityHash, ("profile_id", "digest", "slot", "banned"), rows, returning)
        announce_links(arriving)


def add_mailboxes(emails: Mapping[int, str]) -> None:
    """`set_mailboxes` for many new profiles. Nearly none has been seen before, so it asks only afterwards."""
    digests = {pk: digest(mailbox(email)) for pk, email in emails.items()}
    if not digests:
        return
    rows = [(pk, one, 0, False) for pk, one in digests.items()]
    insert_many(IdentityHash, ("profile_id", "digest", "slot", "banned"), rows)
    if linked := with_other_accounts(digests):
        if any(len(holders) > 1 for holders in _holders_of(digests[pk] for pk in linked).values()):
            raise ConflictError("This mailbox has an account.", code="account_exists")
        announce_links(linked)


def retire(profile_id: int, born: date) -> None:
    """At deletion: free the mailbox, and keep what tells its owner from the next one."""
    _release.rows(ids=[profile_id])
    IdentityHash.objects.create(profile_id=profile_id, digest=digest(_birth(profile_id, born)), signs_in=False)


def is_recognisable(profile_id: int) -> bool:
    """Whether a deleted account left an identity by which its owner would be known again."""
    return IdentityHash.objects.filter(profile=profile_id, signs_in=True).exists()


def set_barred(profile_ids: Iterable[int], *, barred: bool = True) -> None:
    """Say whether the owner of these deleted accounts is barred for good."""
    IdentityHash.objects.filter(profile__in=profile_ids, profile__status="deleted").update(banned=barred)


def is_barred(profile_ids: Iterable[int]) -> bool:
    return IdentityHash.objects.filter(profile__in=profile_ids, banned=True).exists()


def announce_links(profile_ids: Collection[int]) -> None:
    """Let each app carry what it holds against a person over to all their accounts."""
    for profile_id in sorted(with_other_accounts(profile_ids)):
        lock_links()
        events.publish(AccountsLinked(tuple(accounts_of(profile_id))))


def _holders_of(digests: Iterable[str]) -> dict[str, set[int]]:
    holders: dict[str, set[int]] = {}
    for one, profile_id in _holders.rows(digests=list(digests)):
        holders.setdefault(one, set()).add(profile_id)
    return holders


@cache
def _keyed_hash(key: str) -> HMAC:
    """Made once, since a load hashes millions of addresses."""
    return salted_hmac("identity mark", "", key, algorithm="sha256")


def _birth(profile_id: int, born: date) -> str:
    """With the account's id, so that it links nobody."""
    return f"born {profile_id} {born}"
