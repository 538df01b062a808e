import secrets
from typing import Any

from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.core.management import BaseCommand, CommandParser

from matching.demo import people, seeding
from matching.people import tokens
from matching.people.models import PRESENT, Profile

STAFF_NAME = "demo-staff"


class Command(BaseCommand):
    help = "What `serve --demo` does first: invent people if the service is empty, and print new logins."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("url", help="where the server will be")
        parser.add_argument("--people", type=int, default=seeding.PEOPLE)

    def handle(self, *, url: str, **options: Any) -> None:
        if not Profile.objects.exists():
            self.stderr.write(f"Inventing {options['people']:,} people ...", style_func=str)
            seeding.seed(options["people"])
        if not people.invented().exists():
            self.stdout.write("This service has real people in it, so no demo was added. Use another CMB_DATA_DIR.")
            return
        password = secrets.token_hex(8)
        superuser = {"is_staff": True, "is_superuser": True, "password": make_password(password)}
        User.objects.update_or_create(username=STAFF_NAME, defaults=superuser)
        self.stdout.write(f"Staff     {STAFF_NAME}  password {password}")
        logins = people.invented().filter(email__in=people.LOGINS, status__in=PRESENT).order_by("pk")
        for member in logins:
            password = secrets.token_hex(6)
            logins.filter(pk=member.pk).update(password_hash=make_password(password))
            self.stdout.write(f"Member    {member.email}  password {password}")
        self.stdout.write(
            f"\nEveryone is invented and lives around {people.CITY}, at {people.LATITUDE}, {people.LONGITUDE}."
        )
        for member in logins[:1]:
            token = tokens.issue(member.pk)
            self.stdout.write(f"\ncurl -H 'Authorization: Bearer {token}' '{url}/api/v1/feed/?limit=3'")
