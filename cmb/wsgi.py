import os

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "cmb.settings")
django.setup(set_prefix=False)

from cmb.api.handler import Handler  # noqa: E402
from cmb.runtime.startup import attach_redis  # noqa: E402

attach_redis()
application = Handler()
