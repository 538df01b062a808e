class CrdtError(Exception):
    """The base of every error that the store raises."""


class InvalidConfig(CrdtError, ValueError):
    """A setting, flag or farm string cannot be used."""


class InvalidInput(CrdtError, ValueError):
    """A request is malformed or past a limit. Nothing was written."""


class Unavailable(CrdtError):
    """Too few clusters answered. A write may have reached some of them, and is safe to repeat."""
