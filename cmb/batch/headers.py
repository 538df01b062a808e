"""Matches the names in a file's header to a loader's columns, whatever their case, spacing and order."""

import re
from collections.abc import Mapping, Sequence

from cmb.batch.columns import Column
from cmb.batch.problems import BadFile, quoted


def fold(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


class HeaderMatcher:
    def __init__(self, columns: Sequence[Column], rename: Mapping[str, str]) -> None:
        self.columns = columns
        self.rename = {fold(theirs): fold(ours) for theirs, ours in rename.items()}
        known = {fold(name) for column in columns for name in (column.name, *column.aliases)}
        for ours in rename.values():
            if fold(ours) not in known:
                raise BadFile(f"--rename: {quoted(ours)} is not one of {', '.join(c.name for c in columns)}.")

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
        found = self.find(names)
        return [column.name for column in self.columns if column.required and column.name not in found]

    def match(self, names: Sequence[str]) -> dict[str, tuple[int, str]]:
        """Like `find`, but refuses a header that lacks a required column or repeats one."""
        found = self.find(names)
        if missing := self.missing(names):
            seen = ", ".join(quoted(name) for name in names[:20])
            hint = "Pass --rename THEIRS=OURS for a column under another name"
            if not found:
                hint += ", or --header NAME,NAME,… if the file has no header"
            raise BadFile(f"No column named {', '.join(missing)}. The file has {seen}. {hint}.")
        folded = self._fold(names)
        for column, (position, _) in found.items():
            if folded.count(folded[position]) > 1:
                raise BadFile(f"The header has the column {column} more than once.")
        return found

    def _fold(self, names: Sequence[str]) -> list[str]:
        return [self.rename.get(name, name) for name in map(fold, names)]
