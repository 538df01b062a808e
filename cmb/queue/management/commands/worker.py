import signal
import sys
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from cmb.queue.registry import jobs_in
from cmb.queue.worker import OUTAGES, Worker
from cmb.runtime import startup


class Command(BaseCommand):
    help = "Run background jobs until SIGTERM or Ctrl-C."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--queue", action="append", metavar="NAME", help="Run only this queue; may be repeated.")
        parser.add_argument("--until-empty", action="store_true", help="Run everything that is due, then exit.")
        parser.add_argument(
            "--grace",
            type=float,
            default=8,
            metavar="SECONDS",
            help="How long running jobs may take to finish once the worker is told to stop (default: %(default)s).",
        )

    def handle(self, *args: Any, queue: list[str] | None, until_empty: bool, grace: float, **options: Any) -> None:
        try:
            worker = Worker(jobs_in(queue))
        except LookupError as error:
            raise CommandError(error) from error
        previous = {
            number: signal.signal(number, lambda *_: worker.stop()) for number in (signal.SIGTERM, signal.SIGINT)
        }
        try:
            if until_empty:
                self.stdout.write(f"Items done: {worker.run_until_empty(periodic=True)}")
            else:
                # Beside a job that computes, the others wait this long after each query (Python's default is 5 ms).
                sys.setswitchinterval(0.0005)
                startup.join_service()
                worker.run(grace=grace)
        except OUTAGES as error:
            raise CommandError(f"Redis or the database failed: {error}") from error
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)
