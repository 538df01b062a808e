"""Run by today's code: the check of Redis that every start makes. Nobody forces a rebuild."""

from cmb.durability import repair

assert repair.rebuild_indexes(), "Redis has old layouts, or none, and that went unnoticed."
