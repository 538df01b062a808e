from typing import IO, Any

from tqdm import tqdm


def progress_bar(label: str, total: int | None, unit: str, stream: IO[str] | None) -> tqdm[Any]:
    """A bar that is drawn only if `stream` is a terminal."""
    hidden = None if stream else True
    return tqdm(desc=label, total=total, unit=unit, unit_scale=True, file=stream, disable=hidden, leave=False)
