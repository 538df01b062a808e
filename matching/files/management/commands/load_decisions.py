from cmb.batch.batch import Batch
from cmb.batch.loading import Options
from matching.decisions.models import Decision, Match, MatchSide
from matching.files import decisions
from matching.people.ids import PeopleLoadCommand


class Command(PeopleLoadCommand):
    help = "Load likes, passes and cards seen. Mutual likes become matches; nobody is notified."
    columns = decisions.COLUMNS
    fills = [Decision, Match, MatchSide]

    def validate(self, batch: Batch, options: Options) -> None:
        decisions.validate(batch, ids=options["ids"])

    def write(self, batch: Batch, options: Options) -> None:
        decisions.write(batch)
