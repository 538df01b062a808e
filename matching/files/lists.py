from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

Lists = list[tuple[int, list[int]]]


def whole_lists(chunks: Iterable[pa.RecordBatch], longest: int) -> Iterator[Lists]:
    """Group rows of (person, value), sorted by person. A chunk's last list waits, as the next may continue it."""
    lists: Lists = []
    for chunk in chunks:
        people, values = chunk.column(0).to_numpy(), chunk.column(1).to_numpy().tolist()
        starts = np.flatnonzero(np.diff(people, prepend=-1)).tolist()
        for person, start, end in zip(people[starts].tolist(), starts, [*starts[1:], len(people)], strict=True):
            earlier = lists.pop()[1] if lists and lists[-1][0] == person else []
            lists.append((person, (earlier + values[start:end])[:longest]))
        yield lists[:-1]
        del lists[:-1]
    yield lists
