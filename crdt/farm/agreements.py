"""How deep the clusters are known to agree on a key. Finding out costs Redis a hash of every member that far down."""

import time
from dataclasses import dataclass

_MOST_KEYS = 50_000
_UNTRACKED_READS = 10
_KEPT_SECONDS = 60  # Redis reports every change but SWAPDB.


@dataclass(slots=True)
class Agreement:
    depth: int = 0


class Agreements(dict[bytes, Agreement]):
    """By name in Redis. Tracked links remove whatever changes, so an entry holds for as long as it is here."""

    _reads = 0
    _cleared_at = 0.0

    def worth_keeping(self) -> bool:
        """Counts a deep read. Redis remembers a tracking client even after it has left, so brief ones do not track."""
        self._reads += 1
        return self._reads > _UNTRACKED_READS

    def watch(self, names: list[bytes]) -> list[Agreement]:
        """To be called before reading, so that a change during the read is noticed too."""
        if len(self) > _MOST_KEYS or time.monotonic() - self._cleared_at > _KEPT_SECONDS:
            self.clear()
            self._cleared_at = time.monotonic()
        return [self.get(name) or self.setdefault(name, Agreement()) for name in names]

    def unchanged(self, names: list[bytes], watched: list[Agreement]) -> bool:
        return all(self.get(name) is agreement for name, agreement in zip(names, watched, strict=True))


def deepen(watched: list[Agreement], depth: int) -> None:
    for agreement in watched:
        agreement.depth = max(agreement.depth, depth)
