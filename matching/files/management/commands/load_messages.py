from cmb.batch.batch import Batch
from cmb.batch.loading import Options
from matching.chat.models import Message, Thread
from matching.files import messages
from matching.people.ids import PeopleLoadCommand


class Command(PeopleLoadCommand):
    help = "Load the messages of live matches. Nobody is notified."
    columns = messages.COLUMNS
    fills = [Message, Thread]

    def validate(self, batch: Batch, options: Options) -> None:
        messages.validate(batch, ids=options["ids"])

    def write(self, batch: Batch, options: Options) -> None:
        messages.write(batch)
