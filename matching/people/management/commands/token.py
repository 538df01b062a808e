from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from matching.people import tokens
from matching.people.models import PRESENT, Profile


class Command(BaseCommand):
    help = "Print a new API token for a profile."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("id", help="the id that the profile was loaded under")

    def handle(self, **options: Any) -> None:
        profile = Profile.objects.filter(external_id=options["id"]).first()
        if profile is None:
            raise CommandError(f"No profile was loaded under the id {options['id']!r}.")
        if profile.status not in PRESENT:
            raise CommandError(f"Profile {options['id']!r} is {profile.status}, so it cannot sign in.")
        self.stdout.write(tokens.issue(profile.pk))
