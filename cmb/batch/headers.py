"""Matches the names in a file's header to a loader's columns, whatever their case, spacing and order."""

import re
from collections.abc import Sequence

from cmb.batch.columns import Column
from cmb.batch.options import ReadOptions
from cmb.batch.problems import Advice, BadFile, quoted


def fold(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def no_such_columns(missing: Sequence[str], names: Sequence[str], *, any_found: bool = True) -> str:
    seen = ", ".join(quoted(name) for name in names[:20])
    other = Advice.DEFAULT if any_found else Advice.HEADER
    return f"No column named {', '.join(missing)}. The file has {seen}: {Advice.RENAME}, or {other}."


class HeaderMatcher:
    def __init__(self, columns: Sequence[Column], options: ReadOptions) -> None:
        self.columns = columns
        self.rename = {fold(theirs): fold(ours) for theirs, ours in options.rename.items()}
        self.ignore = options.ignore
        for ours in options.rename.values():
            self._column(ours, "rename")
        self.defaults = {self._column(name, "default"): value for name, value in options.default.items()}
        self.maps: dict[str, dict[str, str]] = {}
        for name, words in options.map.items():
            self.maps.setdefault(self._column(name, "map"), {}).update(words)

    def _column(self, name: str, option: str) -> str:
        wanted = self.rename.get(fold(name), fold(name))
        for column in self.columns:
            if {fold(name), wanted} & set(map(fold, (column.name, *column.aliases))):
                return column.name
        raise BadFile(f"--{option}: {quoted(name)} is not one of {', '.join(c.name for c in self.columns)}.")

    def find(self, names: Sequence[str]) -> dict[str, tuple[int, str]]:
        """For each column that is there: its position, and the declared name or alias that it goes by."""
        folded = self._fold(names)
        found = {}
        for column in self.columns:
            for name in (column.name, *column.aliases):
                if fold(name) in folded:
                    found[column.name] = (folded.index(fold(name)), name)
                    break
        return found

    def missing(self, names: Sequence[str]) -> list[str]:
        found = self.find(names).keys() | self.defaults.keys()
        return [column.name for column in self.columns if column.required and column.name not in found]

    def faults(self, names: Sequence[str]) -> list[str]:
        """Sentences about a header that lacks a required column or repeats one."""
        found, folded = self.find(names), self._fold(names)
        faults = [
            f"The header has the column {column} more than once."
            for column, (position, _) in found.items()
            if folded.count(folded[position]) > 1
        ]
        if self.missing(names):
            wanted = [c.name for c in self.columns if (c.required or c.essential) and c.name not in self.defaults]
            faults.append(no_such_columns([name for name in wanted if name not in found], names, any_found=bool(found)))
        return faults

    def ignored(self, names: Sequence[str]) -> set[str]:
        """The exact name wins, so that `_id` can be ignored beside `id`."""
        return {
            name
            for unwanted in self.ignore
            for name in ([unwanted] if unwanted in names else names)
            if fold(name) == fold(unwanted)
        }

    def _fold(self, names: Sequence[str]) -> list[str]:
        ignored = self.ignored(names)
        return ["" if name in ignored else self.rename.get(fold(name), fold(name)) for name in names]
