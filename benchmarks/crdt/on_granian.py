"""The server's app on granian's quickest interface, RSGI: what our own HTTP server has to beat."""

import asyncio
import gc
import os
from functools import cache
from typing import Any

from crdt import Config
from crdt.farm.session import Farm, Session
from crdt.metrics import Metrics
from crdt.server.app import App
from crdt.server.http import Response

_HEADERS = [("content-type", "application/json")]


@cache
def _app() -> App:
    gc.freeze()
    gc.set_threshold(50_000)
    return App(Session(Farm(Config(os.environ["FARM"]), Metrics()), asyncio.get_running_loop()), "")


async def application(scope: Any, protocol: Any) -> None:
    """It passes no headers on, which spares granian some work."""
    answered: asyncio.Future[Response] = asyncio.get_running_loop().create_future()
    url = f"{scope.path}?{scope.query_string}".encode()
    _app().handle((scope.method.encode(), url, {}, await protocol.read(), True), answered.set_result)
    status, _, body = await answered
    protocol.write_bytes(status, _HEADERS, body)
