"""Runs the stream's ASGI application on event loops of its own, each standing for one machine."""

import asyncio
import json
import queue
import threading
from contextlib import contextmanager

from django.db import connections

from cmb.web.sockets import SOCKETS

PATIENCE = 10


class Socket:
    def __init__(self, loop):
        self._loop, self._in, self._out = loop, asyncio.Queue(), queue.Queue()
        self.reading = asyncio.Event()
        self.reading.set()
        self._in.put_nowait({"type": "websocket.connect"})
        self.served = asyncio.run_coroutine_threadsafe(SOCKETS["/api/v1/stream/"]({}, self._in.get, self._take), loop)
        assert self._out.get(timeout=PATIENCE) == {"type": "websocket.accept"}

    async def _take(self, message):
        await self.reading.wait()
        self._out.put(message)

    def send(self, frame):
        text = frame if isinstance(frame, str) else json.dumps(frame)
        self._loop.call_soon_threadsafe(self._in.put_nowait, {"type": "websocket.receive", "text": text})

    def close(self):
        self._loop.call_soon_threadsafe(self._in.put_nowait, {"type": "websocket.disconnect"})
        self.served.result(PATIENCE)

    def frame(self):
        frame = json.loads(self._out.get(timeout=PATIENCE)["text"])
        self.cursor = frame.get("cursor") or getattr(self, "cursor", None)
        return frame

    def changes(self, count):
        found = []
        while len(found) < count:
            found += self.frame()["results"]
        return found

    def ending(self):
        """The error's code and the close code."""
        return self.frame()["error"]["code"], self._out.get(timeout=PATIENCE)["code"]


class Machine:
    def __init__(self, loop):
        self.loop = loop

    def socket(self):
        return Socket(self.loop)

    def open(self, person, cursor="now", token=None):
        socket = self.socket()
        socket.send({"token": token or person.token, "cursor": cursor})
        if cursor == "now":
            assert socket.frame() == {"type": "changes", "results": [], "cursor": socket.cursor, "more": False}
        return socket


@contextmanager
def running_machine():
    ready, stop = queue.Queue(), asyncio.Event()

    async def main():
        ready.put(asyncio.get_running_loop())
        await stop.wait()

    thread = threading.Thread(target=asyncio.run, args=(main(),))
    thread.start()
    loop = ready.get()
    try:
        yield Machine(loop)
    finally:
        loop.call_soon_threadsafe(stop.set)
        thread.join()


async def in_own_thread(function, *arguments):
    """`in_thread` without lasting connections, which would keep the test database from being dropped."""

    def work():
        try:
            return function(*arguments)
        finally:
            connections.close_all()

    return await asyncio.to_thread(work)
