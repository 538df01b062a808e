from django.apps import AppConfig


class AccountsConfig(AppConfig):
    name = "matching.accounts"
    cmb_urls = {"": "matching.accounts.urls"}

    def ready(self) -> None:
        from matching.accounts import checks  # noqa: F401
