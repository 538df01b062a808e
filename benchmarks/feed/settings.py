"""The product's settings, with the baselines' endpoints served beside its own."""

from cmb.settings import *  # noqa: F403

ROOT_URLCONF = "benchmarks.feed.urls"
