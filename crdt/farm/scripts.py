import hashlib
from collections.abc import Sequence
from pathlib import Path

from crdt.wire.link import pack

Argument = bytes | int | float


class Script:
    def __init__(self, name: str) -> None:
        self.source = (Path(__file__).parent / "lua" / f"{name}.lua").read_bytes()
        self.sha = hashlib.sha1(self.source, usedforsecurity=False).hexdigest().encode()

    def __call__(self, names: Sequence[bytes], arguments: Sequence[Argument] = ()) -> bytes:
        """The packed command that runs this script."""
        return pack((b"EVALSHA", self.sha, len(names), *names, *arguments))


def command(*words: Argument) -> bytes:
    return pack(words)


WRITE = Script("write")
PAGES = Script("pages")
SCORES = Script("scores")
COUNT = Script("count")
NTH = Script("nth")
FINGERPRINTS = Script("fingerprints")
PURGE = Script("purge")
EVICT = Script("evict")
SCRIPTS = {script.sha: script for script in (WRITE, PAGES, SCORES, COUNT, NTH, FINGERPRINTS, PURGE, EVICT)}
SOURCES = [script.source for script in SCRIPTS.values()]
