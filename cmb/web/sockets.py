"""WebSocket routes. An app's hooks.py adds an ASGI application under its whole path, such as `/api/v1/stream/`.

It runs on the event loop, without Django's middleware. What blocks, as the ORM does, goes through `threads.in_thread`.
"""

from cmb.hooks import Registry
from cmb.web.asgi_types import Application

SOCKETS: Registry[Application] = Registry("WebSocket routes")
