from django.apps import AppConfig


class ChatConfig(AppConfig):
    name = "matching.chat"

    def ready(self) -> None:
        from matching.chat import checks  # noqa: F401
