"""The stated limits. Each is far above ordinary use, and keeps one request from exhausting a process or a Redis."""

MAX_BODY_BYTES = 32 * 2**20
MAX_HEAD_BYTES = 256 * 2**10  # a request line and its headers
MAX_TUPLES = 100_000  # in one HTTP write; the Python API splits larger batches
MAX_KEYS = 10_000  # in one select
MAX_RECORDS = 200_000  # read from one cluster by one select
MAX_BACKLOG_BYTES = 64 * 2**20  # unanswered commands on one connection
