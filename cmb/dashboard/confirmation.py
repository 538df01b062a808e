"""Asks before an action that is hard to undo, and shows what it will do."""

import hashlib
from collections.abc import Sequence

from django.http import HttpRequest, HttpResponse

from cmb.dashboard.pages import show

ANSWER = "confirmed"


class UnconfirmedError(Exception):
    """Raise it with the page of `confirm` where none can be returned, as in `save_model`. The save is rolled back."""

    def __init__(self, page: HttpResponse) -> None:
        self.page = page


def confirm(
    request: HttpRequest, question: str, consequences: Sequence[str], *, button: str, back: str, state: object = ""
) -> HttpResponse | None:
    """The page to return, or None once the user has agreed to exactly this. What they typed is carried along.

    Work out `consequences` from what is stored now. If they or `state` differ by the time of the answer, the page
    asks again, so nobody agrees to one thing and gets another.
    """
    terms = hashlib.sha256(repr((question, list(consequences), str(state))).encode()).hexdigest()[:16]
    if request.POST.get(ANSWER) == terms:
        return None
    carried = [
        (name, value)
        for name, values in request.POST.lists()
        for value in values
        if name not in (ANSWER, "csrfmiddlewaretoken")
    ]
    return show(
        request,
        "dashboard/confirm",
        button,
        question=question,
        consequences=consequences,
        back=back,
        carried=carried,
        terms=terms,
        changed=ANSWER in request.POST,
    )
