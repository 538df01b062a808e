"""Prepares members' pictures within bounds of memory and time. A file of 38 bytes can hold 50 million pixels."""

import pickle
import signal
import subprocess
import sys
from typing import IO

from cmb.errors import DomainError, OverloadedError
from cmb.runtime.slots import Slots
from matching.people import image_process, images

LIGHT = Slots("light-images", 1, wait_seconds=5)
HEAVY = Slots("heavy-images", 1, wait_seconds=10)
LONGEST_SECONDS = 60


def prepare(file: IO[bytes]) -> images.Prepared:
    with LIGHT.taken():
        content = file.read(images.LARGEST_FILE + 1)
        if images.is_light(content):
            return images.prepare(content)
    del content  # Not held while waiting.
    with HEAVY.taken():
        file.seek(0)
        return _prepare_apart(file.read())


def _prepare_apart(content: bytes) -> images.Prepared:
    command = [sys.executable, "-m", image_process.__name__]
    try:
        ended = subprocess.run(command, input=content, stdout=subprocess.PIPE, timeout=LONGEST_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        raise OverloadedError from None
    if ended.returncode in (-signal.SIGKILL, -signal.SIGSEGV, -signal.SIGABRT):  # How its limits end it.
        raise image_process.too_costly()
    ended.check_returncode()
    result: images.Prepared | DomainError = pickle.loads(ended.stdout)
    if isinstance(result, DomainError):
        raise result
    return result
