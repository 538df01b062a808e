from typing import Any

from django.apps import AppConfig

from cmb.config import project


class PeopleConfig(AppConfig):
    name = "matching.people"
    cmb_urls = {"api/server/": "matching.people.plans.server"}

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        project.require_defaults()  # A project that lacks them may not have installed `cmb` either.
