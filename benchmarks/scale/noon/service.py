"""An invented service as it stands at noon in its largest city: histories, admirers, contacts and a trained model."""

import subprocess
import sys
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import numpy as np
from django.db import transaction

from benchmarks.feed.attributes.population import Population, define
from benchmarks.feed.city import Columns, Ids, Member, analyse, invent, pk_of, traits_of
from benchmarks.scale.spike import Cards
from benchmarks.scale.storing import copy_into, copy_people, execute, indexes_dropped
from benchmarks.servers import progress
from cmb.redis.client import get_bulk_client
from matching.contacts import services as contacts
from matching.contacts.models import ContactList
from matching.decisions.matches import make_match
from matching.decisions.models import Decision, Verdict
from matching.feed.recommendations import Recommendations
from matching.learning import refills, versions
from matching.people import indexing, tokens
from matching.people.models import Profile
from matching.people.preferences import suit_each_other

FULL_SIZE = 1_500_000
CITIES = 12  # The nth has 1/n of the people of the first.
ZONE = "America/New_York"
KINDS = 2000  # Of answers and dealbreakers.
# The bounds of the histories of each ten visitors, so that a short spike has the same mix as a long one.
SHORT, MIDDLING, LONG = (0, 500), (500, 5000), (5000, 20_000)
HISTORIES = (SHORT, MIDDLING, SHORT, MIDDLING, SHORT, LONG, SHORT, MIDDLING, SHORT, MIDDLING)
SEEN_OF_NEAREST = 0.8
FEWEST_LEFT = 300
MOST_SHOWABLE = 4 * 2000  # Well beyond a pool of the nearest.
MOST_ADMIRERS = 5
ADDRESS_BOOKS, CONTACTS, KNOWN_PEOPLE = 499, 300, 40_000


class Service:
    def __init__(self, size: int, crowd: int) -> None:
        self.size, self.random = size, np.random.default_rng(16)
        progress(f"Inventing {size:,} people")
        define()
        self.population = Population(KINDS)
        self.kinds = {"id": np.arange(KINDS)} | self.population.columns()
        shares = 1 / np.arange(1, CITIES + 1)
        city = np.sort(self.random.choice(CITIES, size, p=shares / shares.sum()))
        centres = np.column_stack([np.full(size, 40.75), 10.0 * city - 73.98])
        spread = self.random.choice([0.03, 0.1], (size, 1))
        self.columns = invent(self.random, centres + self.random.normal(size=(size, 2)) * spread)
        self.columns["timezone"] = np.where(city == 0, ZONE, "UTC")
        self.locals = int((city == 0).sum())
        self.admirers: dict[int, list[int]] = {}
        self.members = list(self._visitors(crowd))
        self.with_contacts: set[int] = set()
        known = self.random.integers(-(2**63), 2**63 - 1, KNOWN_PEOPLE)
        self.books = [set(self.random.choice(known, CONTACTS, replace=False).tolist()) for _ in range(ADDRESS_BOOKS)]

        self._store()
        self.matches = {member.pk: self._match(member) for member in self.members}
        for member in self.members:
            member.token = tokens.issue(member.pk)
        progress("Making lists, and adding contacts")
        self._make_lists()
        self._add_contacts()
        self._make_lists()

    def check(self, member: Member, cards: Cards) -> None:
        shown = list(map(pk_of, cards))
        if not set(self.admirers[member.pk]) <= set(shown[: 2 * MOST_ADMIRERS]):
            raise RuntimeError(f"Member {member.pk} was not shown their admirers early")
        for one, card in zip(shown, cards, strict=True):
            shared = len(self._book(member.pk) & self._book(one)) if one in self.with_contacts else 0
            if card["mutual_friends"] != (shared if shared >= 3 else 0):
                raise RuntimeError(f"Member {member.pk} got a wrong count of mutual friends")

    def _visitors(self, crowd: int) -> Iterator[Member]:
        """Each is the next person at random whom enough people suit for the history that is wanted."""
        columns: Columns = {name: column[: self.locals] for name, column in self.columns.items()}
        traits, ids, active = traits_of(columns), columns["id"], columns["status"] == "active"
        order, kind_of = self.random.permutation(ids[active]), ids % KINDS
        # No visitor admires another, who could otherwise have answered them already.
        drawn, is_stranger = iter(order[: 10 * crowd].tolist()), ~np.isin(ids, order[: 10 * crowd])
        for number in range(crowd):
            length = 1 + self.random.integers(*HISTORIES[number % len(HISTORIES)]) * self.size // FULL_SIZE
            for pk in drawn:
                kinds = np.zeros(KINDS, np.bool_)
                kinds[np.array(self.population.suiting(pk % KINDS + 1, range(1, KINDS + 1)), int) - 1] = True
                rows = np.flatnonzero(kinds[kind_of] & active & (columns["gender"] & columns["seeks"][pk - 1] > 0))
                gaps = sum((columns[axis][rows] - columns[axis][pk - 1]) ** 2 for axis in "xyz")
                suit = suit_each_other(traits[pk - 1], traits[rows], gaps)
                if suit.sum() >= length + FEWEST_LEFT:
                    break
            else:
                raise RuntimeError("Too few people have enough suitable neighbours")
            nearest = ids[rows[suit][np.argsort(np.asarray(gaps)[suit], kind="stable")]]
            seen = self.random.permutation(nearest[: int(length / SEEN_OF_NEAREST)])[:length]
            showable = nearest[~np.isin(nearest, seen)][:MOST_SHOWABLE]
            strangers = self.random.permutation(showable[is_stranger[showable - 1]])
            self.admirers[pk] = strangers[: self.random.integers(MOST_ADMIRERS + 1)].tolist()
            yield Member(pk, "", [], seen, set(showable.tolist()))

    def _store(self) -> None:
        """The model is trained before most profiles are stored, which spares ranking for those who will not visit."""
        is_early = np.isin(self.columns["id"], [*self.admirers, self.locals])
        with indexes_dropped(Decision):
            self._store_decisions()
        with indexes_dropped(Profile):
            copy_people({name: column[is_early] for name, column in self.columns.items()}, self.kinds)
            analyse()
            progress("Training")
            subprocess.run([sys.executable, "-m", "cmb", "train", "--force"], check=True, stdout=sys.stderr)
            progress("Storing people")
            copy_people({name: column[~is_early] for name, column in self.columns.items()}, self.kinds)
        analyse()
        progress("Indexing people")
        indexing.reindex(get_bulk_client(), range(1, self.size + 1))

    def _store_decisions(self) -> None:
        viewers = np.concatenate([np.full(len(member.seen), member.pk) for member in self.members])
        candidates = np.concatenate([member.seen for member in self.members])
        # Everyone else in the city has decided on a neighbour, so that the model has a vector for each.
        others = np.setdiff1d(np.arange(1, self.locals + 1), list(self.admirers))
        viewers, candidates = np.concatenate([viewers, others]), np.concatenate([candidates, np.roll(others, 1)])
        # People like those of their own seventh, and some people are liked by all.
        chance = 0.1 + 0.3 * (viewers % 7 == candidates % 7) + 0.03 * (candidates % 11)
        verdicts = np.where(self.random.random(len(viewers)) < chance, Verdict.LIKE.value, Verdict.PASS.value)
        self._copy_decisions(viewers, candidates, verdicts, awaiting=False)
        pairs = np.array([(one, pk) for pk, admirers in self.admirers.items() for one in admirers])
        self._copy_decisions(pairs[:, 0], pairs[:, 1], np.full(len(pairs), Verdict.LIKE.value), awaiting=True)

    def _copy_decisions(self, viewers: Ids, candidates: Ids, verdicts: Ids, *, awaiting: bool) -> None:
        long_ago = np.datetime64((datetime.now(UTC) - timedelta(days=2)).replace(tzinfo=None), "s")
        rows = {"viewer_id": viewers, "candidate_id": candidates, "verdict": verdicts}
        rows |= {"at": long_ago - np.arange(len(viewers)), "awaiting": np.full(len(viewers), awaiting)}
        copy_into("decisions_decision", rows)

    def _match(self, member: Member) -> str:
        for other in member.seen.tolist():
            with transaction.atomic():
                if match := make_match(member.pk, other):
                    return match.public_id
        raise RuntimeError(f"Member {member.pk} has no match")

    def _make_lists(self) -> None:
        """As the noon batch does, but without dealing."""
        self.version = versions.serving().get()
        refills.refill(list(self.admirers), [self.version])
        for member in self.members:
            member.lists = [Recommendations(get_bulk_client(), self.version.model_id).read(member.pk)]

    def _add_contacts(self) -> None:
        """For the visitors, and for half of those whom they are likely to be shown."""
        likely = (one for member in self.members for one in [*member.lists[0].tolist(), *self.admirers[member.pk]])
        self.with_contacts = {one for one in likely if one % 2} | set(self.admirers)
        owners, packed = sorted(self.with_contacts), list(map(contacts.pack, self.books))
        execute("ALTER TABLE contacts_contactlist ALTER hashes SET STORAGE MAIN")  # Quicker for the baseline to read.
        lists = (ContactList(profile_id=one, hashes=packed[one % ADDRESS_BOOKS]) for one in owners)
        ContactList.objects.bulk_create(lists, batch_size=2000)
        contacts.reindex(owners)

    def _book(self, person: int) -> set[int]:
        return self.books[person % ADDRESS_BOOKS]
