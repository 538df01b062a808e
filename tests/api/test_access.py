"""One request per operation, which succeeds for the member it was made for. Who else gets what?"""

import pytest
from django.urls import get_resolver

from benchmarks.api.calls import CALLS
from benchmarks.api.scene import Scene, invent, sign_in
from cmb.api.middleware import API_PREFIX
from matching.accounts.erasure import export_account
from matching.safety import blocks, sanctions

# stranger: sends it with no token.       another: a member from far away sends it, with the owner's ids in it.
# blocked: the owner, once everyone they know has blocked them.       banned: the owner, once banned.
ROLES = ("stranger", "owner", "another", "blocked", "banned")
# fmt: off
ACCESS = {
    # The ticket, password or link in the request is the credential.
    "POST auth/code/":                  (202, 202, 202, 202, 202),
    "POST auth/verify/":                (200, 200, 200, 200, 200),
    "POST auth/sign-up/":               (201, 201, 201, 201, 201),
    "POST auth/sign-in/":               (200, 200, 200, 200, 403),
    "POST auth/provider/":              (200, 200, 200, 200, 403),
    "POST auth/apple-notifications/":   (200, 200, 200, 200, 200),
    "POST auth/reset-password/":        (200, 200, 200, 200, 403),
    "POST auth/delete-account/":        (202, 202, 202, 202, 202),
    "POST auth/appeal/":                (202, 202, 202, 202, 202),
    "GET photos/{key}/":                (200, 200, 200, 200, 404),

    # The sign-up form needs it.
    "GET attributes/":                  (200, 200, 200, 200, 200),

    "POST auth/sign-out/":              (401, 204, 204, 204, 401),
    "GET account/":                     (401, 200, 200, 200, 401),
    "DELETE account/":                  (401, 202, 202, 202, 401),
    "PUT account/password/":            (401, 200, 409, 200, 401),
    "PUT account/email/":               (401, 200, 409, 200, 401),
    "GET account/export/":              (401, 200, 200, 200, 401),
    "GET account/devices/":             (401, 200, 200, 200, 401),
    "DELETE account/devices/":          (401, 204, 204, 204, 401),
    "DELETE account/devices/{id}/":     (401, 204, 404, 204, 401),
    "GET me/":                          (401, 200, 200, 200, 401),
    "PATCH me/":                        (401, 200, 200, 200, 401),
    "POST me/photos/":                  (401, 201, 201, 201, 401),
    "PUT me/photos/order/":             (401, 200, 409, 200, 401),
    "DELETE me/photos/{key}/":          (401, 204, 404, 204, 401),
    "GET profiles/{id}/":               (401, 200, 404, 404, 401),
    "GET verification/":                (401, 200, 200, 200, 401),
    "POST verification/phone/code/":    (401, 202, 202, 202, 401),
    "POST verification/phone/":         (401, 200, 400, 200, 401),
    "POST verification/pose/":          (401, 200, 409, 200, 401),
    "POST verification/selfie/":        (401, 202, 409, 202, 401),
    "DELETE verification/selfie/":      (401, 204, 204, 204, 401),
    "GET contacts/":                    (401, 200, 200, 200, 401),
    "PUT contacts/":                    (401, 200, 200, 200, 401),
    "DELETE contacts/":                 (401, 204, 204, 204, 401),
    "GET hidden-from/":                 (401, 200, 200, 200, 401),
    "POST hidden-from/":                (401, 200, 200, 200, 401),
    "DELETE hidden-from/":              (401, 204, 204, 204, 401),
    "DELETE hidden-from/{id}/":         (401, 204, 204, 204, 401),

    "GET feed/":                        (401, 200, 200, 200, 401),
    "POST swipes/":                     (401, 200, 200, 200, 401),
    "POST seen/":                       (401, 204, 204, 204, 401),
    "POST decisions/":                  (401, 200, 404, 404, 401),
    "POST decisions/undo/":             (401, 200, 404, 200, 401),
    "POST decisions/look-again/":       (401, 204, 204, 204, 401),
    "GET likes/sent/":                  (401, 200, 200, 200, 401),
    "DELETE likes/sent/{profile}/":     (401, 204, 204, 204, 401),
    "GET likes/":                       (401, 200, 200, 200, 401),

    "GET matches/":                     (401, 200, 200, 200, 401),
    "GET matches/{id}/":                (401, 200, 404, 404, 401),
    "DELETE matches/{id}/":             (401, 204, 404, 204, 401),
    "GET matches/{id}/messages/":       (401, 200, 404, 404, 401),
    "POST matches/{id}/messages/":      (401, 201, 404, 404, 401),
    "DELETE matches/{id}/messages/{message}/": (401, 204, 404, 404, 401),
    "POST matches/{id}/read/":          (401, 200, 404, 404, 401),
    "GET conversations/":               (401, 200, 200, 200, 401),
    "GET changes/":                     (401, 200, 200, 200, 401),
    "GET unread/":                      (401, 200, 200, 200, 401),
    "GET notifications/":               (401, 200, 200, 200, 401),
    "POST notifications/read/":         (401, 204, 204, 204, 401),
    "GET notifications/settings/":      (401, 200, 200, 200, 401),
    "PUT notifications/settings/":      (401, 200, 200, 200, 401),
    "GET notifications/web-push-key/":  (401, 200, 200, 200, 401),
    "PUT notifications/push-token/":    (401, 204, 204, 204, 401),
    "DELETE notifications/push-token/": (401, 204, 204, 204, 401),

    # Whoever holds an id may block or report it.
    "GET blocks/":                      (401, 200, 200, 200, 401),
    "POST blocks/":                     (401, 201, 201, 201, 401),
    "DELETE blocks/{profile}/":         (401, 204, 204, 204, 401),
    "POST reports/":                    (401, 201, 404, 201, 401),  # It names a message of another pair.

    "GET raffles/":                     (401, 200, 200, 200, 401),
    "GET raffles/{slug}/":              (401, 200, 200, 200, 401),
    "GET raffles/{slug}/entries/":      (401, 200, 200, 200, 401),
    "POST raffles/{slug}/entries/":     (401, 201, 201, 201, 401),
    "GET raffles/{slug}/me/":           (401, 200, 200, 200, 401),
    "GET raffles/{slug}/referral/":     (401, 200, 409, 200, 401),
    "GET raffles/{slug}/results/":      (401, 200, 200, 200, 401),
    "POST raffles/{slug}/decline/":     (401, 200, 404, 200, 401),
    "POST raffles/{slug}/claim/":       (401, 200, 404, 200, 401),
}
# fmt: on

# An export holds the ids of those whom the member decided on, whatever happened later.
NAMES_BLOCKERS = ("GET account/export/", "POST blocks/")


def routes(patterns, prefix="/"):
    for one in patterns:
        if hasattr(one, "url_patterns"):
            yield from routes(one.url_patterns, prefix + str(one.pattern))
        else:
            yield prefix + str(one.pattern), one.callback


def test_no_operation_is_missing_from_the_table(operations):
    assert set(ACCESS) == set(CALLS) == set(operations)


def test_no_operation_is_hidden_from_the_schema(operations):
    views = [view for path, view in routes(get_resolver().url_patterns) if path.startswith(API_PREFIX)]
    assert sum(len(view.actions.keys() - {"head"}) for view in views) == len(operations)


def swiped(reply):
    """Each outcome repeats the id that was sent, and must give no match."""
    outcomes = reply.json()["outcomes"]
    assert [outcome["match"] for outcome in outcomes] == [None] * len(outcomes)
    return {outcome["profile"] for outcome in outcomes}


@pytest.mark.thorough
@pytest.mark.parametrize("operation", ACCESS)
def test_access(town, send, undone, check_declared, operation):
    owner, another = invent(), invent(latitude=-33.9, longitude=151.2, password_hash="")
    scene = Scene(owner)
    match = scene.partner.match
    scene.admirer()
    scene.neighbour()
    request = CALLS[operation](scene).request(operation)
    token, known = sign_in(owner), [person.public_id for person in scene.people]
    before, replies = export_account(owner.pk), {}
    needs_token = ACCESS[operation][0] == 401

    for role, their_token in (("stranger", None), ("another", sign_in(another))):
        with undone():
            replies[role] = send(*request, their_token)
            if needs_token:
                private = [owner.public_id, owner.email, scene.secret, match, *known]
                if operation == "POST blocks/" and their_token:  # It repeats the id that was sent.
                    private.remove(replies[role].json()["profile"])
                if operation == "POST swipes/" and their_token:
                    private = [text for text in private if text not in swiped(replies[role])]
                assert [text for text in private if text.encode() in replies[role].content] == []
                assert export_account(owner.pk) == before
    with undone():
        replies["owner"] = send(*request, token)
    with undone():
        for person in scene.people:
            blocks.block(person.pk, owner.pk)
        replies["blocked"] = send(*request, token)
        hidden = [scene.secret, *([] if operation in NAMES_BLOCKERS else known)]
        if operation == "POST swipes/":
            hidden = [text for text in hidden if text not in swiped(replies["blocked"])]
        assert [text for text in hidden if text.encode() in replies["blocked"].content] == []
    sanctions.ban(owner.pk, by=None)
    replies["banned"] = send(*request, token)

    assert {role: replies[role].status_code for role in ROLES} == dict(zip(ROLES, ACCESS[operation], strict=True))
    for reply in replies.values():
        check_declared(operation, reply)
