"""Prepares the picture on standard input, at low priority and under limits that the kernel enforces."""

import os
import pickle
import resource
import sys

from cmb.errors import DomainError, TooLargeError
from matching.people import images

MOST_MEMORY = 700 * 2**20
MOST_CPU_SECONDS = 20


def too_costly() -> TooLargeError:
    return TooLargeError("This picture takes too much memory or time to read. Send a smaller one.", field="file")


def main() -> None:
    os.nice(10)
    limits = {resource.RLIMIT_DATA: MOST_MEMORY, resource.RLIMIT_CPU: MOST_CPU_SECONDS, resource.RLIMIT_CORE: 0}
    for kind, limit in limits.items():
        resource.setrlimit(kind, (limit, limit))
    result: images.Prepared | DomainError
    try:
        result = images.prepare(sys.stdin.buffer.read())
    except DomainError as error:
        result = error
    except MemoryError:
        result = too_costly()
    pickle.dump(result, sys.stdout.buffer)


if __name__ == "__main__":
    main()
