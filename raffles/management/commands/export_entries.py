from collections.abc import Mapping
from typing import IO, Any

from django.core.management.base import CommandParser

from cmb.batch.engine import Database
from cmb.batch.exporting import ExportCommand
from matching.files.exports import copy_table
from raffles.management.finding import raffle_named

_TEXT, _NUMBER, _TIME = "VARCHAR", "BIGINT", "TIMESTAMPTZ"
_PEOPLE = """(SELECT e.id, pseudonym, tickets, disqualified, coalesce(p.email, e.email) AS email,
        CASE WHEN erased THEN pseudonym ELSE coalesce(p.external_id, e.bundle) END AS bundle
    FROM raffles_entrant e LEFT JOIN people_profile p ON p.id = e.profile_id)"""


class Command(ExportCommand):
    help = "Write a raffle's live entries as load_entries reads them, or its entrants, or its winners."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--raffle", required=True, metavar="SLUG")
        parser.add_argument("--list", choices=["entries", "entrants", "winners"], default="entries")

    def fill(self, database: Database, options: Mapping[str, Any], progress: IO[str] | None) -> str:
        raffle_id = raffle_named(options["raffle"]).pk

        def copy(table: str, where: str = "true", **types: str) -> None:
            copy_table(database, table, types, progress, f"+raffle_id = {raffle_id:d} AND {where}")

        people = "true"
        if options["list"] == "entries":
            copy(
                "raffles_entry",
                "live",
                entrant_id=_NUMBER,
                trigger_id=_NUMBER,
                weight=_NUMBER,
                occurrence=_TEXT,
                at=_TIME,
            )
            copy("raffles_trigger", key=_TEXT)
            query = """SELECT bundle, key AS trigger, weight, "at", occurrence, email FROM raffles_entry e
                JOIN people ON people.id = entrant_id JOIN raffles_trigger t ON t.id = trigger_id ORDER BY e.id"""
        elif options["list"] == "winners":
            texts = dict.fromkeys(["prize", "status", "details"], _TEXT)
            copy("raffles_award", entrant_id=_NUMBER, spot="BOOLEAN", claim_by=_TIME, claimed_at=_TIME, **texts)
            people = f"id IN (SELECT entrant_id FROM raffles_award WHERE raffle_id = {raffle_id:d})"
            query = """SELECT prize, spot, status, bundle, email, pseudonym, claim_by, claimed_at, details
                FROM raffles_award a JOIN people ON people.id = entrant_id ORDER BY a.id"""
        else:
            query = "SELECT bundle, email, pseudonym, tickets, disqualified FROM people ORDER BY id"

        texts = dict.fromkeys(["pseudonym", "bundle", "email", "disqualified"], _TEXT)
        copy("raffles_entrant", people, profile_id=_NUMBER, tickets=_NUMBER, erased="BOOLEAN", **texts)
        entered = (
            f"(SELECT 1 FROM raffles_entrant e WHERE profile_id = people_profile.id AND raffle_id = {raffle_id:d})"
        )
        copy_table(database, "people_profile", {"external_id": _TEXT, "email": _TEXT}, progress, f"{entered} = 1")
        database.execute(f"CREATE VIEW people AS {_PEOPLE}")
        return query
