"""Reads a request's body on the event loop, within limits of time, memory and disk."""

import asyncio
import logging
from contextlib import suppress
from io import BytesIO
from tempfile import SpooledTemporaryFile

from cmb.errors import DomainError, OverloadedError, TooLargeError
from cmb.web.asgi_types import Receive

logger = logging.getLogger(__name__)

LONGEST_SILENCE_SECONDS = 20.0
SLOWEST_BYTES_A_SECOND = 2000
# A body is kept in memory while it is small and the process holds few others, and otherwise in a temporary file.
SMALL = 64 * 2**10
MOST_IN_MEMORY = 16 * 2**20
MOST_HELD = 2**30


class RequestTimeoutError(DomainError):
    status = 408
    code = "request_timeout"
    message = "The body arrived too slowly. Send the request again."


class CutShortError(DomainError):
    code = "parse_error"
    message = "The body was cut short."


class Body:
    _held = 0  # By all the bodies of this process.

    def __init__(self) -> None:
        self.file: BytesIO | SpooledTemporaryFile[bytes] = BytesIO()
        self.size = 0

    async def read(self, receive: Receive, *, declared: int | None, largest: int) -> None:
        _refuse_large(declared or 0, largest)
        loop = asyncio.get_running_loop()
        started, more = loop.time(), True
        while more:
            earned = started + self.size / SLOWEST_BYTES_A_SECOND
            try:
                async with asyncio.timeout_at(min(earned, loop.time()) + LONGEST_SILENCE_SECONDS):
                    message = await receive()
            except TimeoutError:
                raise RequestTimeoutError from None
            if message["type"] != "http.request":
                raise CutShortError
            chunk, more = message.get("body", b""), message.get("more_body", False)
            _refuse_large(self.size + len(chunk), largest)
            self._keep(chunk, more)
        if declared is not None and self.size != declared:
            raise CutShortError

    def _keep(self, chunk: bytes, more: bool) -> None:
        self.size += len(chunk)
        Body._held += len(chunk)
        if self.size > SMALL and Body._held > MOST_HELD:
            raise OverloadedError
        if isinstance(self.file, BytesIO):
            if not more and self.size <= SMALL:  # Nearly every body comes in one small piece.
                self.file = BytesIO(chunk)
                return
            self.file = SpooledTemporaryFile(SMALL)  # noqa: SIM115
        try:
            if more and Body._held > MOST_IN_MEMORY:
                self.file.rollover()
            self.file.write(chunk)
            if not more:
                self.file.seek(0)
        except OSError as error:
            logger.warning("A request's body could not be kept: %s", error)
            raise OverloadedError from None

    def close(self) -> None:
        Body._held -= self.size
        with suppress(OSError):  # Closing flushes, which fails again on a full disk.
            self.file.close()


def _refuse_large(size: int, largest: int) -> None:
    if size > largest:
        raise TooLargeError(f"The body is over {largest // 2**20} MiB.")
