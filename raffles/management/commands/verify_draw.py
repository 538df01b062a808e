import sys
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from cmb.batch.problems import quoted
from raffles.draw.errors import InvalidDraw
from raffles.draw.record import verify
from raffles.draw.sources import PublicEvent


class Command(BaseCommand):
    help = "Recompute a raffle's draw from its public record. It needs no database, Redis or network."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", help="the record.json of the raffle's page, or - for standard input")
        parser.add_argument("--sha256", help="the manifest's hash as you noted it at the close")
        parser.add_argument("--line", metavar="PSEUDONYM", help="also find this entrant in the manifest")

    def handle(self, *args: Any, file: str, sha256: str | None, line: str | None, **options: Any) -> None:
        try:
            content = sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()
            record, manifest = verify(content.decode("utf-8-sig"))
        except OSError as error:
            raise CommandError(f"Cannot read {file}: {error.strerror}.") from None
        except UnicodeError:
            raise CommandError(f"{file} is not UTF-8 text.") from None
        except InvalidDraw as error:
            raise CommandError(f"NOT VALID. {error}") from None
        if sha256 and sha256.strip().lower() != record.manifest_sha256:
            raise CommandError(f"NOT VALID. The manifest's hash is {record.manifest_sha256}, and not the one given.")
        if line and not (weight := manifest.weight_of(line.strip().lower())):
            raise CommandError(f"The draw is valid, but {quoted(line)} is not in its manifest.")

        say, terms = self.stdout.write, manifest.terms
        say(f"Valid: the draw of {quoted(terms.raffle)} is {record.assurance}, and its value is {record.value_check}.")
        say(f"{len(manifest.weights):,} entrants held {manifest.weights.sum():,} tickets.")
        say(f"Manifest {record.manifest_sha256}, which the record dates {record.published_at.isoformat()}.")
        if isinstance(terms.source, PublicEvent):
            say(f"Check for yourself that {quoted(terms.source.description)} gave: {record.value}")
        for removal in record.removals:
            say(f"Removed {removal.at.isoformat()}: {quoted(removal.pseudonym)}, {quoted(removal.reason)}")
        for number, holder in enumerate(record.holders, 1):
            say(f"Prize {number}: {holder or 'nobody'}")
        if line:
            say(f"{line} is in the manifest with weight {weight}.")
