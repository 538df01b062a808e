"""Prepares the picture on standard input, at low priority and under limits that the kernel enforces."""

import math
import os
import pickle
import resource
import sys
from io import BytesIO

from PIL import Image, UnidentifiedImageError

from cmb.errors import DomainError, TooLargeError
from matching.people import images

MOST_MEMORY = 480 * 2**20
MOST_CPU_SECONDS = 20
MOST_WEBP_PIXELS = 32_000_000  # Its decoder takes 12 bytes for each, and reports a lack of memory as damage.


def too_costly() -> TooLargeError:
    return TooLargeError("This picture takes too much memory or time to read. Send a smaller one.", field="file")


def _is_vast_webp(content: bytes) -> bool:
    try:
        return math.prod(Image.open(BytesIO(content), formats=["WEBP"]).size) > MOST_WEBP_PIXELS
    except UnidentifiedImageError:
        return False
    except OSError:  # Its header was read once already, so this is the memory limit.
        return True


def main() -> None:
    os.nice(10)
    limits = {resource.RLIMIT_DATA: MOST_MEMORY, resource.RLIMIT_CPU: MOST_CPU_SECONDS, resource.RLIMIT_CORE: 0}
    for kind, limit in limits.items():
        resource.setrlimit(kind, (limit, limit))
    result: images.Prepared | DomainError
    try:
        content = sys.stdin.buffer.read()
        result = too_costly() if _is_vast_webp(content) else images.prepare(content)
    except DomainError as error:
        result = error
    except MemoryError:
        result = too_costly()
    pickle.dump(result, sys.stdout.buffer)


if __name__ == "__main__":
    main()
