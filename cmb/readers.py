"""Model instances from a prepared statement, for where the ORM takes longer to build a query than to run it."""

from datetime import UTC
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection, models

from cmb.sql import Statement


class Reader[M: models.Model]:
    """`sql` has `{columns}`, and `{locking}` if it locks its rows. Fields not in `names` load when asked for."""

    def __init__(self, model: type[M], sql: str, names: str = "") -> None:
        self.model = model
        fields = [field for field in model._meta.concrete_fields if not names or field.attname in names.split()]
        self.names = [field.attname for field in fields]
        self.flags = [place for place, field in enumerate(fields) if isinstance(field, models.BooleanField)]
        self.moments = [place for place, field in enumerate(fields) if isinstance(field, models.DateTimeField)]
        columns = ", ".join(f'"{name}"' for name in self.names)
        self.statements = {
            "sqlite": Statement(sql.format(columns=columns, locking="")),
            "postgresql": Statement(sql.format(columns=columns, locking="FOR NO KEY UPDATE")),
        }

    def __call__(self, **parameters: Any) -> list[M]:
        vendor, found = connection.vendor, []
        for row in map(list, self.statements[vendor].rows(**parameters)):
            if vendor == "sqlite":
                for place in self.flags:
                    row[place] = bool(row[place])
                for place in self.moments:
                    row[place] = row[place] and row[place].replace(tzinfo=UTC)
            found.append(self.model.from_db(DEFAULT_DB_ALIAS, self.names, row))
        return found
