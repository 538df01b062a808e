"""Shorthand for what an app does in a conversation."""

from uuid import uuid4


def send(person, match, text="Hello", client_id=None):
    return person.post(f"matches/{match}/messages/", {"text": text, "client_id": client_id or str(uuid4())})


def say(person, match, text="Hello"):
    response = send(person, match, text)
    assert response.status_code == 201, response.content
    return response.json()


def texts(person, match):
    """Oldest first."""
    return [message["text"] for message in reversed(everything(person, f"matches/{match}/messages/?limit=7"))]


def everything(person, path):
    found = []
    while path:
        page = person.get(path)
        found += page["results"]
        path = page["next"]
    return found


class App:
    """A device that knows only what the changes endpoint tells it."""

    def __init__(self, person, cursor=""):
        self.person, self.cursor = person, cursor
        self.messages, self.marks = {}, {}

    def sync(self, limit=100):
        changes, more = [], True
        while more:
            page = self.person.get(f"changes/?limit={limit}&cursor={self.cursor}")
            self.cursor, more = page["cursor"], page["next"]
            changes += page["results"]
        for change in changes:
            self._apply(change["type"], change["match_id"], change)
        return changes

    def _apply(self, kind, match, change):
        if kind == "match":
            self.messages.setdefault(match, {})
        elif kind == "unmatch":
            self.messages.pop(match, None)
            self.marks.pop(match, None)
        elif kind == "message":
            self.messages[match][change["message"]["id"]] = change["message"]["text"]
        elif kind == "read":
            self.marks[match] = change["read"]
        elif kind == "history":
            fetched = reversed(everything(self.person, f"matches/{match}/messages/"))
            self.messages[match] = {message["id"]: message["text"] for message in fetched}

    def conversations(self):
        return {match: list(said.values()) for match, said in self.messages.items()}
