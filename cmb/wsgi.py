import os

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "cmb.settings")
application = get_wsgi_application()

from cmb.startup import attach_redis  # noqa: E402

attach_redis()
