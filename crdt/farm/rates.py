from time import monotonic


class Rate:
    """A token bucket that holds one second's worth. A negative rate is unlimited."""

    def __init__(self, per_second: float) -> None:
        self._per_second = per_second
        self._tokens = per_second
        self._filled_at = monotonic()

    def take_up_to(self, wanted: int) -> int:
        if self._per_second < 0:
            return wanted
        taken = max(0, min(wanted, int(self._refill())))
        self._tokens -= taken
        return taken

    def take_all(self, wanted: int) -> bool:
        if self._per_second >= 0 and self._refill() < wanted:
            return False
        self._tokens -= wanted
        return True

    def borrow(self, wanted: int) -> float:
        """Takes tokens on credit, and returns the seconds until they are paid for."""
        if self._per_second < 0:
            return 0.0
        self._tokens = self._refill() - wanted
        return max(0.0, -self._tokens / self._per_second)

    def _refill(self) -> float:
        now = monotonic()
        self._tokens = min(self._per_second, self._tokens + (now - self._filled_at) * self._per_second)
        self._filled_at = now
        return self._tokens
