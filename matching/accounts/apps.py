from django.apps import AppConfig


class AccountsConfig(AppConfig):
    name = "matching.accounts"

    def ready(self) -> None:
        from matching.accounts import checks  # noqa: F401
