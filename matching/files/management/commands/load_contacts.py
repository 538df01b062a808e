from cmb.batch.batch import Batch
from cmb.batch.loading import Options
from matching.files import contacts
from matching.people.ids import PeopleLoadCommand


class Command(PeopleLoadCommand):
    help = "Replace contact lists, which are kept only as keyed hashes."
    columns = contacts.COLUMNS
    replaces = "each person's list"

    def validate(self, batch: Batch, options: Options) -> None:
        contacts.validate(batch, ids=options["ids"])

    def write(self, batch: Batch, options: Options) -> None:
        contacts.write(batch)
