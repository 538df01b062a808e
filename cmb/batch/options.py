from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

type Dialect = Literal["csv", "postgres", "mysql", "spark"]


@dataclass(frozen=True)
class ReadOptions:
    """What a file cannot say about itself. Each field is an option of every `load_*` command."""

    encoding: str = "utf-8"
    date_order: Literal["dmy", "mdy"] | None = None
    decimal: Literal["point", "comma"] | None = None
    #: Without one, times are in UTC.
    timezone: str | None = None
    header: Sequence[str] = ()
    rename: Mapping[str, str] = field(default_factory=dict)
    dialect: Dialect | None = None
    #: The words that stand for no value. `[""]` says that NULL and NA are text.
    null: Sequence[str] = ()
    ignore: Sequence[str] = ()
    #: By column, the text of cells that are absent or empty.
    default: Mapping[str, str] = field(default_factory=dict)
    #: By column, their words and ours.
    map: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
