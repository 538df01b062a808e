"""Select: the four read strategies, and the merging of clusters that disagree."""

import random
from dataclasses import replace
from time import monotonic
from typing import NamedTuple

from crdt.errors import InvalidInput
from crdt.farm.agreements import deepen
from crdt.farm.clusters import LIVE
from crdt.farm.lookups import Element, State
from crdt.farm.pages import MERGED, Pages, Span, too_many_records, unanimous
from crdt.farm.repairs import settle
from crdt.farm.rounds import Round
from crdt.farm.session import Session
from crdt.limits import MAX_KEYS, MAX_RECORDS
from crdt.records import Cursor, Entry

_LARGEST_REFILL = 5000
_PAST_ANY_SET = 2**48
_DEEP_OFFSET = 100  # nearer the top, hashing costs too little to be worth remembering


class Query(NamedTuple):
    limit: int = 10
    offset: int = 0
    start: Cursor | None = None
    stop: Cursor | None = None
    merged: bool = False
    backwards: bool = False


async def select(session: Session, keys: list[bytes], query: Query, calls: int = 1) -> Pages:
    """A page for each key, or one under `MERGED`. `calls` is the number of requests that the keys came from."""
    limit, offset, start, stop, merged, backwards = query
    keys = list(dict.fromkeys(keys))
    _check(keys, query)
    if not keys or not limit:
        return {lane: [] for lane in ([MERGED] if merged else keys)}
    began = monotonic()
    metrics = session.metrics
    metrics.count("select.call", calls)
    metrics.count("select.keys", len(keys))
    bounds = start.as_start() if start else None, stop.as_stop() if stop else None
    span = Span(min(offset + limit, MAX_RECORDS + 1), *bounds, merged and len(keys) > 1, backwards=backwards)
    sent, needed, span = await _ask_past_offset(session, keys, span, offset, limit)
    cut = 0 if span.skip else offset
    answered = monotonic()
    metrics.count("select.send_to", len(sent.answers) * calls)
    if sent.errors:
        metrics.count("select.partial_error", len(sent.errors))
    sent.require(keys, needed, "A select")
    if session.config.read_strategy == "SendAllReadAll" or not sent.complete:
        views = _views(sent, span)
    else:
        views = [span.decode(sent.answers[sent.complete[0]])]
        if len(sent.answers) > 1:
            session.start(_linger(session, sent, keys, span))
    pages = views[0] if len(views) == 1 else await _merge(session, views, keys, span, needed)

    retrieved = sum(map(len, pages.values()))
    if retrieved > MAX_RECORDS:
        raise too_many_records()
    if cut:
        pages = {lane: page[:-cut] if backwards else page[cut:] for lane, page in pages.items()}
    now = monotonic()
    metrics.count("select.retrieved", retrieved * len(sent.complete))
    metrics.count("select.returned", sum(map(len, pages.values())) if cut else retrieved)
    metrics.time("select.first_response", sent.first_at - began, now, calls)
    metrics.time("select.blocking", answered - began, now, calls)
    metrics.time("select.overhead", now - answered, now, calls)
    metrics.time("select", now - began, now, calls)
    return {MERGED: pages[keys[0]]} if merged and not span.merged else pages


def _check(keys: list[bytes], query: Query) -> None:
    limit, offset, start, stop, _, backwards = query
    if type(limit) is not int or type(offset) is not int or limit < 0 or offset < 0:
        raise InvalidInput("limit and offset must be whole numbers, and not negative.")
    for cursor in (start, stop):
        if cursor is not None and not isinstance(cursor, Cursor):
            raise InvalidInput(f"start and stop take a record's .cursor or Cursor.parse(text), not {cursor!r:.60}.")
    if backwards not in (True, False, None):
        raise InvalidInput(f"backwards must be True or False, not {backwards!r:.60}.")
    if offset and (start or stop):
        raise InvalidInput("Give either an offset or cursors, not both.")
    if len(keys) > MAX_KEYS:
        raise InvalidInput(f"A select takes {MAX_KEYS:,} keys at most, not {len(keys):,}.")


async def _ask_past_offset(
    session: Session, keys: list[bytes], whole: Span, offset: int, limit: int
) -> tuple[Round, int, Span]:
    """An offset counts in the merged order, so Redis may do the skipping only while there is nothing to merge."""
    if offset and not whole.merged and not whole.backwards:
        vouched = len(session.clusters) > 1 and session.config.read_strategy != "SendOneReadOne"
        span = Span(min(limit, MAX_RECORDS + 1), skip=min(offset, _PAST_ANY_SET), vouched=vouched)
        deep = offset >= _DEEP_OFFSET and len(keys) * (offset + limit) <= MAX_RECORDS
        if vouched and deep and session.farm.trackable and session.agreements.worth_keeping():
            if agreed := await _ask_tracked(session, keys, span):
                return agreed
        else:
            sent, needed = await _ask(session, keys, span)
            if not vouched or unanimous(sent.answers.values()):
                return sent, needed, span
    sent, needed = await _ask(session, keys, whole)
    return sent, needed, whole


async def _ask_tracked(session: Session, keys: list[bytes], span: Span) -> tuple[Round, int, Span] | None:
    """Has the skipped members hashed only if a key has changed since they last matched. None if clusters differ."""
    config, clusters, agreements = session.config, session.clusters, session.agreements
    names = clusters[0].names(keys, LIVE)
    watched = agreements.watch(names)
    if all(agreement.depth >= span.skip for agreement in watched):
        plain = Span(span.count, skip=span.skip)
        sent = Round(session, tracked=True).send(clusters, keys, plain.commands, config.select_gap)
        await sent.wait()
        if agreements.unchanged(names, watched) and unanimous(sent.answers.values()):
            if not sent.errors:
                deepen(watched, span.skip + span.count)
            return sent, config.reads_needed, plain
        watched = agreements.watch(names)
    sent = Round(session, tracked=True).send(clusters, keys, span.commands, config.select_gap)
    await sent.wait()
    if not unanimous(sent.answers.values()):
        return None
    if not sent.errors:
        deepen(watched, span.skip + span.count)
    return sent, config.reads_needed, span


async def _ask(session: Session, keys: list[bytes], span: Span) -> tuple[Round, int]:
    """Reads by the configured strategy. Also returns how many clusters must have answered for each key."""
    config, clusters, sent = session.config, session.clusters, Round(session)
    strategy, gap = config.read_strategy, config.select_gap
    if strategy == "SendAllReadAll":
        await sent.send(clusters, keys, span.commands, gap).wait()
        return sent, config.reads_needed
    ask_all, patience = strategy == "SendAllReadFirstLinger", None
    if strategy == "SendVarReadFirstLinger":
        ask_all, patience = session.farm.read_permits.take_all(len(keys)), config.read_threshold_latency
        session.metrics.count("select.send_all_permit_granted" if ask_all else "select.send_all_permit_rejected")
    if ask_all:
        await sent.send(clusters, keys, span.commands, gap).wait(1)
        return sent, 1
    chosen = random.choice(clusters)
    await sent.send([chosen], keys, span.commands, gap).wait(1, patience)
    if not sent.complete:
        session.metrics.count("select.send_all_promotion")
        await sent.send([other for other in clusters if other is not chosen], keys, span.commands, gap).wait(1)
    return sent, 1


async def _linger(session: Session, sent: Round, keys: list[bytes], span: Span) -> None:
    await sent.wait()
    if len(views := _views(sent, span)) > 1:
        await _merge(session, views, keys, replace(span, skip=0, vouched=False), 1)


def _views(sent: Round, span: Span) -> list[Pages]:
    """The clusters' answers, each distinct one decoded once."""
    seen, views = [], []
    for parts in sent.answers.values():
        if parts and (raw := {part.keys[0]: (part.keys, part.reply) for part in parts}) not in seen:
            seen.append(raw)
            views.append(span.decode(parts))
    return views


class _Merge:
    """The true page of one key, or of a merged select, built from clusters' pages that differ."""

    def __init__(self, span: Span) -> None:
        self.found: dict[Element, float] = {}
        self.doubtful: dict[Element, State | None] = {}
        self.horizon: Entry | None = None
        self._span = span

    def add(self, pages: list[list[Entry]], read: Span) -> None:
        """An entry in every page has no tombstone anywhere. Any other may be deleted, or newer elsewhere."""
        self.horizon = read.horizon(pages)
        sets = [read.as_far_as(self.horizon, page) for page in pages]
        agreed = set.intersection(*sets)
        for score, member, key in agreed:
            self.found.setdefault((key, member), score)
        self.doubtful = {}
        for score, member, key in sorted(set.union(*sets) - agreed, reverse=True):
            self.doubtful.setdefault((key, member), State(score, False))

    def accept(self, winners: dict[Element, State | None]) -> None:
        start = self._span.start
        live = [
            (state.score, member, key)
            for key, member in self.doubtful
            if (state := winners[key, member]) and not state.deleted
        ]
        # A newer score may lie past the start or, going backwards, past what has been read so far.
        for score, member, key in self._span.as_far_as(self.horizon, live):
            if start is None or (score, member, key) < start:
                self.found[key, member] = score

    def page(self) -> list[Entry]:
        return self._span.page_of((score, member, key) for (key, member), score in self.found.items())


async def _merge(session: Session, views: list[Pages], keys: list[bytes], span: Span, needed: int) -> Pages:
    result: Pages = {}
    merges: dict[bytes, _Merge] = {}
    for lane in [MERGED] if span.merged else keys:
        pages = [view[lane] for view in views if lane in view]
        if pages.count(pages[0]) == len(pages):
            result[lane] = pages[0]
        else:
            merges[lane] = _Merge(span)
            merges[lane].add(pages, span)
    doubtful = {element: state for merge in merges.values() for element, state in merge.doubtful.items()}
    winners = await settle(session, doubtful, needed)
    for lane, merge in merges.items():
        merge.accept(winners)
        lane_keys, further = keys if span.merged else [lane], span
        while merge.horizon and len(merge.found) < span.count:  # deleted members took up some of the page
            further = span.beyond(merge.horizon, min(2 * further.count, _LARGEST_REFILL))
            sent = Round(session).send(session.clusters, lane_keys, further.commands)
            await sent.wait()
            sent.require(lane_keys, needed, "A select")
            merge.add([view[lane] for view in _views(sent, further)], further)
            merge.accept(await settle(session, merge.doubtful, needed))
        result[lane] = merge.page()
    return result
