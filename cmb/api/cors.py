from typing import Any

from corsheaders.conf import conf
from corsheaders.middleware import CorsMiddleware
from django.core.exceptions import MiddlewareNotUsed


class Cors(CorsMiddleware):
    """django-cors-headers, at no cost to a site that allows no other origin."""

    def __init__(self, get_response: Any) -> None:
        if not (conf.CORS_ALLOWED_ORIGINS or conf.CORS_ALLOWED_ORIGIN_REGEXES or conf.CORS_ALLOW_ALL_ORIGINS):
            raise MiddlewareNotUsed
        super().__init__(get_response)
