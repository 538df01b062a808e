"""For the migrations that turn each outbox row with a topic into a row for each of that topic's subscribers."""

import json
from collections.abc import Callable
from typing import Any

from django.db import migrations

AFTER = ("cmb", "0003_subscribers_and_versions")
BEFORE = ("cmb", "0004_drop_topics")


def carry_over(
    topic: str, subscriber: str, tag: str, fields_of: Callable[[str], dict[str, Any]]
) -> migrations.RunPython:
    def copy(apps: Any, schema_editor: Any) -> None:
        row = apps.get_model("cmb", "OutboxRow")
        copies = (
            row(
                subscriber=subscriber,
                payload=json.dumps({"type": tag, **fields_of(old.subject)}),
                created_at=old.created_at,
            )
            for old in row.objects.filter(topic=topic).order_by("pk")
        )
        row.objects.bulk_create(copies, batch_size=1000)

    return migrations.RunPython(copy, migrations.RunPython.noop)


def one_id(field: str) -> Callable[[str], dict[str, Any]]:
    return lambda subject: {field: int(subject)}


def id_range(subject: str) -> dict[str, Any]:
    return dict(zip(("first", "last"), map(int, subject.split("-")), strict=True))
