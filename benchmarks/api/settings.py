"""The product's settings, with the stand-in identity provider and the baseline's tokens."""

import json
import os

from cmb.settings import *  # noqa: F403
from cmb.settings import INSTALLED_APPS as _PRODUCT

INSTALLED_APPS = [*_PRODUCT, "rest_framework.authtoken"]
IDENTITY_PROVIDERS = json.loads(os.environ["BENCHMARK_IDENTITY_PROVIDERS"])
# Set, so that requests pay for queueing their pushes. No worker runs, so nothing is sent.
PUSH_WEBHOOK_URL = "http://127.0.0.1/never-called"
PUSH_WEBHOOK_SECRET = "A" * 32
