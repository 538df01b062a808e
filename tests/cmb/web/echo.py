"""The front before a handler that says what it was given, for a real server to run."""

import hashlib
import json

import django
from django.http import StreamingHttpResponse

django.setup()

from cmb.web import bodies, protocols  # noqa: E402
from cmb.web.front import Front  # noqa: E402
from cmb.web.sockets import SOCKETS  # noqa: E402
from cmb.web.threads import in_thread  # noqa: E402

bodies.LONGEST_SILENCE_SECONDS = 3
protocols.PATIENCE_SECONDS = 1
protocols.MOST_IN_HEADS = 200_000


def handler(environ, start_response):
    start_response("200 OK", [("Set-Cookie", " a=1"), ("Set-Cookie", " b=2")])
    if environ["PATH_INFO"] == "/long":
        return StreamingHttpResponse(bytes([number]) * 2**16 for number in range(64))
    if environ["PATH_INFO"] == "/vast":
        return [bytes(2**25)]
    body = environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH", 0)))
    texts = {name: value for name, value in environ.items() if isinstance(value, str)}
    return [json.dumps({**texts, "digest": hashlib.sha256(body).hexdigest()}).encode()]


@SOCKETS.register("/shout/")
async def shout(scope, receive, send):
    await receive()
    await send({"type": "websocket.accept"})
    while text := (await receive()).get("text"):
        await send({"type": "websocket.send", "text": await in_thread(str.upper, text)})


application = Front(handler)
