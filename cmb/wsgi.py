import os

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "cmb.settings")
django.setup(set_prefix=False)

from cmb.api.handler import Handler  # noqa: E402
from cmb.runtime.startup import prepare_server  # noqa: E402

prepare_server()
application = Handler()
