"""Two people meet through a client that openapi-python-client made. It runs in that client's own environment."""

import re
import sys
import time
from datetime import date, datetime
from io import BytesIO
from pathlib import Path

from cmb_client import AuthenticatedClient, Client, models
from cmb_client.api.account import account_destroy, account_export_retrieve
from cmb_client.api.auth import auth_code_create, auth_sign_up_create, auth_verify_create
from cmb_client.api.conversations import changes_list, conversations_list, matches_messages_create
from cmb_client.api.feed import decisions_create, feed_list, likes_list, swipes_create
from cmb_client.api.profile import (
    attributes_retrieve,
    me_partial_update,
    me_photos_create,
    me_retrieve,
    photos_retrieve,
)
from cmb_client.api.raffles import raffles_list
from cmb_client.api.safety import blocks_list, reports_create
from cmb_client.types import File

URL, CONSOLE, PICTURE = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
OPTIONS = {"raise_on_unexpected_status": True, "httpx_args": {"trust_env": False}}
VISITOR = Client(URL, **OPTIONS)


def call(operation, *path, client, **arguments):
    reply = operation.sync_detailed(*path, client=client, **arguments)
    assert reply.status_code < 300, reply.content
    return reply.parsed


def mailed_code(email):
    for _ in range(600):
        if found := re.search(rf"^To: {re.escape(email)}$.*?^Code: (\d+)$", CONSOLE.read_text(), re.S | re.M):
            return found[1]
        time.sleep(0.1)
    raise TimeoutError(f"No e-mail came for {email}.")


def sign_up(name, gender, seeks):
    email = f"{name.lower()}@example.com"
    call(auth_code_create, client=VISITOR, body=models.AddressRequest(email=email))
    proof = call(auth_verify_create, client=VISITOR, body=models.VerifyRequest(email=email, code=mailed_code(email)))
    usual = {"password": "tulips in the rain", "birth_date": date(1994, 3, 9), "latitude": 40.73, "longitude": -73.99}
    form = models.SignUpRequest(ticket=proof.ticket, name=name, gender=gender, seeks=[seeks], **usual)
    session = call(auth_sign_up_create, client=VISITOR, body=form)
    return AuthenticatedClient(URL, token=session.token, **OPTIONS), session.me


assert call(attributes_retrieve, client=VISITOR).prompts.max_ > 0
ada, her = sign_up("Ada", models.Gender.WOMAN, models.Gender.MAN)
assert call(feed_list, client=ada).empty_reason is models.EmptyReason.NOBODY_NEARBY
ben, him = sign_up("Ben", models.Gender.MAN, models.Gender.WOMAN)

refusal = me_partial_update.sync(client=ada, body=models.PatchedMeRequest(min_age=3)).error
assert (refusal.code, refusal.field_codes["min_age"]) == ("invalid", ["min_value"])
assert call(me_partial_update, client=ada, body=models.PatchedMeRequest(bio="New in town.")).bio == "New in town."
photo = call(me_photos_create, client=ada, body=models.PhotoUploadRequest(file=File(BytesIO(PICTURE.read_bytes()))))
assert (photo.width, photo.height) == (60, 40)
fetched = call(photos_retrieve, photo.key, client=VISITOR, grant=photo.url.partition("grant=")[2])
assert fetched.payload.read(2) == b"\xff\xd8"

[card] = call(feed_list, client=ben, limit=5).results
assert (card.id, card.gender, card.photos[0].blurhash) == (her.id, models.Gender.WOMAN, photo.blurhash)
like = models.SwipeRequest(profile=her.id, decision=models.SwipeDecision.LIKE, note="Which film?")
swiped = call(swipes_create, client=ben, body=models.SwipesRequest(swipes=[like], limit=5))
assert (swiped.outcomes[0].error, swiped.outcomes[0].match, swiped.page.results) == (None, None, [])
assert [one.note for one in call(likes_list, client=ada).results] == ["Which film?"]
answer = models.DecisionRequest(profile=him.id, decision=models.Decision.LIKE)
match = call(decisions_create, client=ada, body=answer).match
assert isinstance(match, models.Match)

cursor = call(changes_list, client=ben).cursor
call(matches_messages_create, match.id, client=ada, body=models.NewMessageRequest(text="A heist.", client_id="1"))
assert [one.message.text for one in call(changes_list, client=ben, cursor=cursor).results] == ["A heist."]
assert call(conversations_list, client=ben).results[0].last_message.text == "A heist."
assert call(raffles_list, client=ben).results == []

call(reports_create, client=ben, body=models.NewReportRequest(profile=her.id, reason=models.ReportReason.SCAM))
assert call(blocks_list, client=ben).results == []

export = call(account_export_retrieve, client=ada)
assert (export.profile.name, [message.text for message in export.messages]) == ("Ada", ["A heist."])
assert isinstance(export.decisions[0].at, datetime)
call(account_destroy, client=ada)
assert me_retrieve.sync(client=ada).error.code == "authentication_failed"
print("Done.")
