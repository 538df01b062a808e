from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class ReadOptions:
    """What a file cannot say about itself. Each field is an option of every `load_*` command."""

    encoding: str = "utf-8"
    date_order: Literal["dmy", "mdy"] | None = None
    decimal: Literal["point", "comma"] | None = None
    timezone: str = "UTC"
    header: Sequence[str] = ()
    rename: Mapping[str, str] = field(default_factory=dict)
