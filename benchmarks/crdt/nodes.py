"""Private Redis servers that can be killed, frozen and emptied. The tests use them too."""

import os
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Self

from benchmarks.servers import free_port, redis_server
from cmb.redis.client import connect


class Node(ExitStack):
    def __init__(self, *arguments: str) -> None:
        super().__init__()
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.client: Any = connect(f"redis://{self.address}", timeout=60)
        self._arguments = arguments
        self._pid = 0

    def __enter__(self) -> Self:
        self._start()
        return self

    @contextmanager
    def killed(self) -> Iterator[None]:
        """It comes back empty."""
        self.close()
        try:
            yield
        finally:
            self._start()

    @contextmanager
    def frozen(self) -> Iterator[None]:
        os.kill(self._pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(self._pid, signal.SIGCONT)

    def contents(self) -> dict[bytes, list[tuple[bytes, float]]]:
        """Every sorted set, read without the store."""
        names = list(self.client.scan_iter(count=10_000, _type="zset"))
        pipeline = self.client.pipeline(transaction=False)
        for name in names:
            pipeline.zrange(name, 0, -1, withscores=True)
        return dict(zip(names, pipeline.execute(), strict=True))

    def _start(self) -> None:
        self.enter_context(redis_server(*self._arguments, port=self.port))
        self._pid = self.client.info("server")["process_id"]


def farm_of(*clusters: Node | list[Node]) -> str:
    return ";".join(
        ",".join(node.address for node in (cluster if isinstance(cluster, list) else [cluster])) for cluster in clusters
    )
