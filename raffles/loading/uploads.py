from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import BytesIO

from cmb.batch.batch import Batch
from cmb.batch.history import note_outcome, record_load
from cmb.batch.models import Load
from cmb.batch.options import ReadOptions
from cmb.batch.problems import BadFile
from cmb.batch.reader import read_batch
from raffles.loading.checking import COLUMNS, validate
from raffles.loading.writing import write
from raffles.models import Raffle

MOST_MEGABYTES = 10
MOST_ROWS = 200_000
TOO_LARGE = f"Uploads take up to {MOST_MEGABYTES} MB and {MOST_ROWS:,} rows. Use `cmb load_entries` for more."


@dataclass(frozen=True)
class Upload:
    """A file of entries that is held in memory."""

    name: str
    content: bytes
    options: ReadOptions = field(default_factory=ReadOptions)
    guests: bool = False
    add_triggers: bool = False

    @contextmanager
    def checked(self, raffle: Raffle) -> Iterator[Batch]:
        with read_batch(BytesIO(self.content), COLUMNS, self.options) as batch:
            if batch.total > MOST_ROWS:
                raise BadFile(TOO_LARGE)
            validate(batch, raffle, guests=self.guests, add_triggers=self.add_triggers)
            yield batch

    @contextmanager
    def rehearsed(self, raffle: Raffle) -> Iterator[Batch]:
        """With the counts and notes that loading it now would give."""
        with self.checked(raffle) as batch:
            write(batch, raffle, "", self.name, rehearse=True)
            yield batch

    def load(self, raffle: Raffle, actor: str) -> Load:
        """Rejected rows are left out."""
        with record_load("load_entries", self.name) as load, self.checked(raffle) as batch:
            write(batch, raffle, actor, self.name)
            note_outcome(load, batch)
        return load
