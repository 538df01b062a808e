from argparse import ArgumentParser
from typing import Any

from django.contrib.auth.models import User
from django.core.management import BaseCommand, CommandError

from cmb.dashboard import second_factor


class Command(BaseCommand):
    help = "For a lost device: forget someone's authenticator app and recovery codes, and end their sessions."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")

    def handle(self, username: str, **_: Any) -> None:
        if not (user := User.objects.filter(username=username).first()):
            raise CommandError(f"No member of staff is named {username!r}.")
        if not second_factor.is_enrolled(user):
            self.stdout.write(f"{username} has no second factor.")
            return
        second_factor.remove(user)
        self.stdout.write(f"{username} is signed out, and can set up a new app at the next sign-in.")
