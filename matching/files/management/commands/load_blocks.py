from cmb.batch.batch import Batch
from cmb.batch.loading import Options
from matching.files import blocks
from matching.people.ids import PeopleLoadCommand
from matching.people.models import Block


class Command(PeopleLoadCommand):
    help = "Load blocks, and end the matches that they cut."
    columns = blocks.COLUMNS
    fills = [Block]

    def validate(self, batch: Batch, options: Options) -> None:
        blocks.validate(batch, ids=options["ids"])

    def write(self, batch: Batch, options: Options) -> None:
        blocks.write(batch)
