"""The published design, done well: sorted sets read in windows, one fixed bloom filter, the ORM and a serializer."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import Any

import mmh3
import msgspec
import numpy as np
from django.db.models import Q
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ViewSet

from benchmarks.feed import postgres_alone
from benchmarks.feed.city import MODELS, Columns, Member
from cmb.redis.client import get_bulk_client
from matching.contacts.sets import key_of
from matching.people import grid
from matching.people.authentication import claim_of, member_id
from matching.people.links import photos_of
from matching.people.models import Block, Profile
from matching.people.preferences import GENDER_NAMES, age, today

FILTER_BITS = 2**17
HASHES = 7
PAGE = 20
FIRST_WINDOW = 50
GEO_KEY = "published:geo"


def positions(person: int) -> list[int]:
    first, step = mmh3.hash64(str(person), signed=False)
    return [(first + n * step) % FILTER_BITS for n in range(HASHES)]


def has_seen(bits: bytes, person: int) -> bool:
    position, step = mmh3.hash64(str(person), signed=False)
    for _ in range(HASHES):
        if not bits[position % FILTER_BITS >> 3] & 128 >> (position & 7):
            return False
        position += step
    return True


def filter_of(seen: Sequence[int]) -> bytes:
    bits = np.zeros(FILTER_BITS, dtype=np.bool_)
    bits[[position for person in seen for position in positions(person)]] = True
    return np.packbits(bits).tobytes()


def store_places(people: Columns) -> None:
    active = people["status"] == "active"
    places = zip(*(people[name][active].tolist() for name in ("longitude", "latitude", "id")), strict=True)
    while batch := list(islice(places, 5000)):
        get_bulk_client().geoadd(GEO_KEY, list(chain.from_iterable(batch)))


def store_member(member: Member) -> None:
    get_bulk_client().set(f"published:seen:{member.pk}", filter_of(member.seen.tolist()))
    for model, listed in zip(MODELS, member.lists, strict=False):
        scores = {str(one): 1 / (rank + 1.5) for rank, one in enumerate(listed.tolist())}
        get_bulk_client().zadd(f"published:rec:{model}:{member.pk}", scores)


class PublishedCardSerializer(serializers.ModelSerializer[Profile]):
    id = serializers.CharField(source="public_id")
    age = serializers.SerializerMethodField()
    gender = serializers.SerializerMethodField()
    distance_km = serializers.SerializerMethodField()
    prompts = serializers.ReadOnlyField()
    attributes = serializers.SerializerMethodField()
    photos = serializers.SerializerMethodField()
    mutual_friends = serializers.IntegerField(default=0)

    class Meta:
        model = Profile
        fields = [
            "id",
            "name",
            "age",
            "gender",
            "distance_km",
            "bio",
            "prompts",
            "attributes",
            "photos",
            "mutual_friends",
        ]

    def get_attributes(self, profile: Profile) -> msgspec.Raw:
        return msgspec.Raw(profile.shown_attributes_json)

    def get_age(self, profile: Profile) -> int:
        return int(age(profile.born, self.context["today"]))

    def get_gender(self, profile: Profile) -> str:
        return GENDER_NAMES[profile.gender]

    def get_photos(self, profile: Profile) -> list[dict[str, Any]]:
        return photos_of(profile)

    def get_distance_km(self, profile: Any) -> int:
        return round(grid.km_of_gap(profile.gap)) or 1


class FeedViewSet(ViewSet):
    @extend_schema(parameters=postgres_alone.QUERY)
    def list(self, request: Request) -> Response:
        viewer = Profile.objects.get(pk=member_id(request))
        unseen = _unseen(viewer)
        page: list[Any] = []
        count = 2 * PAGE  # Stale people gather at the top of a list, so a second try looks much further.
        while len(page) < PAGE and (ids := list(islice(unseen, count))):
            page += _suitable(viewer, ids, PAGE - len(page))
            count *= 8
        if "mutual" in request.query_params:
            pipeline = get_bulk_client().pipeline(transaction=False)
            for profile in page:
                pipeline.sintercard(2, [key_of(viewer.pk), key_of(profile.pk)])
            for profile, shared in zip(page, pipeline.execute(), strict=True):
                profile.mutual_friends = shared if shared >= 3 else 0
        cards = PublishedCardSerializer(page, many=True, context={"today": today()}).data
        return Response({"results": cards, "next": None})

    def create(self, request: Request) -> Response:
        _mark_seen(claim_of(request).viewer, postgres_alone.report_seen(request))
        return Response(status=204)

    def decide(self, request: Request) -> Response:
        candidate, response = postgres_alone.decide(request)
        _mark_seen(claim_of(request).viewer, [candidate])
        return response


def _mark_seen(viewer: int, ids: Sequence[int]) -> None:
    sets = [part for one in ids for position in positions(one) for part in ("SET", "u1", position, 1)]
    client: Any = get_bulk_client()
    client.execute_command("BITFIELD", f"published:seen:{viewer}", *sets)


def _unseen(viewer: Profile) -> Iterator[int]:
    client: Any = get_bulk_client()
    blocks = Block.objects.filter(Q(blocker=viewer.pk) | Q(blocked=viewer.pk)).values_list("blocker", "blocked")
    start, size, bits, offered = 0, FIRST_WINDOW, b"", {viewer.pk, *chain.from_iterable(blocks)}
    exhausted = False
    while not exhausted:
        pipeline = client.pipeline(transaction=False)
        for model in MODELS:
            pipeline.zrevrange(f"published:rec:{model}:{viewer.pk}", start, start + size - 1)
        windows = (pipeline if bits else pipeline.get(f"published:seen:{viewer.pk}")).execute()
        bits = bits or windows.pop()
        members = list(filter(None, chain.from_iterable(zip_longest(*windows))))
        if exhausted := not members:
            area = {"radius": viewer.max_distance_km, "unit": "km", "sort": "ASC"}
            members = client.geosearch(GEO_KEY, longitude=viewer.longitude, latitude=viewer.latitude, **area)
        for one in map(int, members):
            if one not in offered and not has_seen(bits, one):
                offered.add(one)
                yield one
        start, size = start + size, size * 2


def _suitable(viewer: Profile, ids: Sequence[int], wanted: int) -> list[Profile]:
    now = today()
    years = age(viewer.born, now)
    found = Profile.objects.filter(
        pk__in=ids,
        status="active",
        gender__in=[bit for bit in GENDER_NAMES if bit & viewer.seeks],
        seeks__in=[bits for bits in range(1, 8) if bits & viewer.gender],
        born__range=(now - (viewer.max_age + 1) * 10_000 + 1, now - viewer.min_age * 10_000),
        min_age__lte=years,
        max_age__gte=years,
    ).only(
        "public_id",
        "name",
        "born",
        "gender",
        "bio",
        "prompts_json",
        "shown_attributes_json",
        "photo_keys",
        "photo_previews_json",
        "x",
        "y",
        "z",
        "reach",
    )
    by_id = {profile.pk: profile for profile in found}
    near = []
    for profile in filter(None, map(by_id.get, ids)):
        # Cheaper here than as an ORM expression.
        gap = (profile.x - viewer.x) ** 2 + (profile.y - viewer.y) ** 2 + (profile.z - viewer.z) ** 2
        if gap <= min(profile.reach, viewer.reach):
            vars(profile)["gap"] = gap
            near.append(profile)
    return near[:wanted]
