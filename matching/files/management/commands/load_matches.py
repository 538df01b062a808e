from cmb.batch.batch import Batch
from cmb.batch.loading import Options
from matching.decisions.models import Decision, Match, MatchSide
from matching.files import matches
from matching.people.ids import PeopleLoadCommand


class Command(PeopleLoadCommand):
    help = "Load matches, live or ended. Nobody is notified."
    columns = matches.COLUMNS
    fills = [Decision, Match, MatchSide]

    def validate(self, batch: Batch, options: Options) -> None:
        matches.validate(batch, ids=options["ids"])

    def write(self, batch: Batch, options: Options) -> None:
        matches.write(batch)
