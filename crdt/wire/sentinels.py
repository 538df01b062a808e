"""A primary under Sentinels, reached as Redis's "Sentinel client spec" requires."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from time import monotonic
from typing import Any, NamedTuple

from crdt.wire.endpoints import Endpoint, Resolver
from crdt.wire.link import Call, Link, Timeouts, pack
from crdt.wire.reactors import Loop

_SENTINEL_TIMEOUTS = Timeouts(1.0, 1.0, 1.0)
_VIEW_SECONDS = 1.0  # how long a Sentinel's word is trusted without asking again
_WAIT_SECONDS = 0.1  # WAIT holds up the commands behind it, so it is short and repeated
_GONE_MILLISECONDS = 2500  # a Sentinel pings, and reconnects, once a second
_ROLE_TRIES, _ROLE_PAUSE = 5, 0.1
_SUBSCRIBE = pack(("SUBSCRIBE", "+switch-master"))
# WAIT covers only what its own connection changed, and a repeated write changes nothing. PUBLISH always replicates.
_MARK = pack(("PUBLISH", "crdt:wait", ""))


class View(NamedTuple):
    """What one Sentinel says of a service."""

    host: str
    port: int
    replicas: int  # those that it could promote


class _Subscription(Link):
    def __init__(self, endpoint: Endpoint, loop: Loop, announced: Callable[[], None]) -> None:
        super().__init__(endpoint, loop, _SENTINEL_TIMEOUTS)
        self._announced = announced

    def renew(self) -> None:
        if self._socket is None:
            self.send(Call(_SUBSCRIBE, id))

    def _unasked(self, reply: Any) -> None:
        self._announced()


class Sentinels:
    """Asks each in turn, starting with the one that answered last, and listens to that one's announcements."""

    def __init__(self, endpoint: Endpoint, loop: Loop, told: Callable[[View | str], None]) -> None:
        self.asking = False
        self._service = endpoint.service
        self._loop = loop
        self._told = told
        self._links = [Link(sentinel, loop, _SENTINEL_TIMEOUTS) for sentinel in endpoint.sentinels]
        self._subscription: _Subscription | None = None
        self._retired = False

    def ask(self) -> None:
        """`told` gets a view, or the reason why there is none."""
        if not self.asking and not self._retired:
            self.asking = True
            self._ask_next(list(self._links), [])

    def distrust_first(self) -> None:
        self._links.append(self._links.pop(0))

    def retire(self) -> None:
        self._retired = True
        for link in filter(None, [*self._links, self._subscription]):
            link.retire()

    def _ask_next(self, links: list[Link], causes: list[str]) -> None:
        if not links:
            self.asking = False
            self._told(f"no Sentinel names the primary ({'; '.join(causes)})")
            return
        address = Call(pack(("SENTINEL", "GET-MASTER-ADDR-BY-NAME", self._service)), id)
        links[0].send(address)
        answered = partial(self._answered, links, causes, address)
        links[0].send(Call(pack(("SENTINEL", "REPLICAS", self._service)), answered))

    def _answered(self, links: list[Link], causes: list[str], address: Call, replicas: Call) -> None:
        link, view = links[0], self._view(address, replicas)
        if isinstance(view, str):
            self._ask_next(links[1:], [*causes, f"{link.endpoint}: {view}"])
            return
        self._links.sort(key=lambda other: other is not link)
        if not self._subscription or self._subscription.endpoint != link.endpoint:
            if self._subscription:
                self._subscription.retire()
            self._subscription = _Subscription(link.endpoint, self._loop, self.ask)
        self._subscription.renew()
        self.asking = False
        self._told(view)

    def _view(self, address: Call, replicas: Call) -> View | str:
        if address.error is None and address.reply is None:
            return f"it does not know {self._service}"
        if error := address.error or replicas.error:
            return error
        try:
            host, port = address.reply
            listed = [dict(zip(fields[::2], fields[1::2], strict=True)) for fields in replicas.reply]
            # Until a failover ends, the new primary is still listed among the replicas.
            others = [replica for replica in listed if (replica[b"ip"], replica[b"port"]) != (host, port)]
            return View(host.decode(), int(port), sum(map(_may_be_promoted, others)))
        except TypeError, ValueError, KeyError, AttributeError:
            return "its answer is not a Sentinel's"


def _may_be_promoted(replica: dict[bytes, bytes]) -> bool:
    flags = replica[b"flags"].split(b",")
    if b"promoted" in flags:
        return True
    # Promotion itself cuts every Sentinel off from the replica for a moment.
    gone = b"disconnected" in flags and int(replica[b"last-ok-ping-reply"]) > _GONE_MILLISECONDS
    in_sync = replica[b"master-link-status"] == b"ok"
    return in_sync and not gone and b"s_down" not in flags and replica[b"slave-priority"] != b"0"


class PrimaryLink(Link):
    """Asks the Sentinels before each connection, checks ROLE, and moves when they name another server.

    A replaced primary goes on taking writes for seconds, and then forgets them. So a write is finished only when
    every replica that could be promoted holds it, and is sent again if the primary changes first.
    """

    def __init__(self, endpoint: Endpoint, loop: Loop, timeouts: Timeouts, scripts: Sequence[bytes]) -> None:
        super().__init__(endpoint, loop, timeouts, scripts)
        self._greeting.append(pack(("ROLE",)))
        self._sentinels = Sentinels(endpoint, loop, self._told)
        self._view = View("", 0, 0)
        self._viewed_at = 0.0
        self._locating = False
        self._wrong_roles = 0
        self._unconfirmed: list[tuple[float, Call]] = []  # answered by the primary, and when
        self._wait: Call | None = None

    @property
    def busy(self) -> bool:
        return bool(self._calls or self._unconfirmed)

    def retire(self) -> None:
        super().retire()
        self._sentinels.retire()

    def _open(self) -> None:
        if self._locating:
            return
        self.close()
        self._take_back_unconfirmed()
        self._locating = self._holding = True
        self._sentinels.ask()

    def _told(self, view: View | str) -> None:
        if self._retired:
            return
        self._viewed_at = monotonic()
        connect, self._locating = self._locating, False
        if not isinstance(view, str):
            if view[:2] != self._view[:2]:
                self._resolver = Resolver(replace(self.endpoint, host=view.host, port=view.port))
                self._hung = False
                connect = connect or self._socket is not None
            self._view = view
        if not connect:
            self._confirm()  # an open connection outlives its Sentinels
        elif isinstance(view, str):
            self._hung = False
            self._give_up(view)
        else:
            self._take_back_unconfirmed()
            super()._open()

    def _greeted(self, reply: Any) -> None:
        if isinstance(reply, list) and reply[:1] == [b"master"]:
            self._wrong_roles = 0
            super()._greeted(reply)
            return
        self._sentinels.distrust_first()
        self._wrong_roles += 1
        if self._wrong_roles >= _ROLE_TRIES:  # from then on calls fail at once, and hold up no other cluster
            self._give_up(f"the Sentinels name {self._view.host}:{self._view.port}, whose ROLE is not master")
        else:
            self.close()
            self._locating = True
            self._loop.call_later(_ROLE_PAUSE, self._sentinels.ask)

    def _demoted(self, reason: str) -> None:
        self._broken(reason)

    def _deliver(self, call: Call) -> None:
        now = monotonic()
        stale = now - self._viewed_at > _VIEW_SECONDS
        if call.error is None and not self._is_own(call) and (stale or (call.writes and self._view.replicas)):
            self._unconfirmed.append((now, call))
            if stale:
                self._sentinels.ask()
            elif len(self._unconfirmed) == 1:
                self._loop.call_soon(self._confirm)
        else:
            call.finish(call)

    def _confirm(self) -> None:
        if self._wait or self._sentinels.asking:
            return
        held, self._unconfirmed = self._unconfirmed, []
        for since, call in held:
            if call.writes and self._view.replicas:
                self._unconfirmed.append((since, call))
            else:
                call.finish(call)
        if self._unconfirmed:
            needed, milliseconds = self._view.replicas, max(1, int(min(_WAIT_SECONDS, self._timeouts.read / 2) * 1000))
            wait = Call(pack(("WAIT", needed, milliseconds)), partial(self._waited, needed, len(self._unconfirmed)))
            if self._socket is None:
                self._open()
            else:
                self._wait = wait
                self.send(Call(_MARK, id))
                self.send(wait)

    def _waited(self, needed: int, covered: int, wait: Call) -> None:
        if wait is not self._wait:
            return
        self._wait = None
        confirmed = type(wait.reply) is int and wait.reply >= needed
        if not confirmed and wait.error is None:
            oldest = monotonic() - self._timeouts.write
            covered = sum(since < oldest for since, _ in self._unconfirmed[:covered])
        ended, self._unconfirmed = self._unconfirmed[:covered], self._unconfirmed[covered:]
        for _, call in ended:
            if not confirmed:
                call.error = wait.error or f"only {wait.reply} of {needed} replicas confirmed the write"
            call.finish(call)
        if confirmed:
            self._confirm()
        else:
            self._sentinels.ask()

    def _is_own(self, call: Call) -> bool:
        return call is self._wait or call.command is _MARK

    def _take_back_unconfirmed(self) -> None:
        """What was not confirmed on one connection is sent again on the next."""
        calls = [call for _, call in self._unconfirmed] + [call for call in self._calls if not self._is_own(call)]
        self._unconfirmed, self._wait = [], None
        self._calls.clear()
        self._calls.extend(calls)
        self._backlog = sum(call.size for call in calls)
        if calls and not self._timer_set:
            self._set_timer()

    def _give_up(self, reason: str) -> None:
        self._take_back_unconfirmed()
        super()._give_up(reason)
