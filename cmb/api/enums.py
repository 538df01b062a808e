"""Makes each set of choices in the OpenAPI schema a component, whose name becomes a type's in generated clients."""

from collections import defaultdict
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from cmb.api.reference import reference


def name_enums(components: dict[str, Any]) -> None:
    """A set has the name that a `reference.toml` gives it, or else that of its first component and field."""
    uses: dict[tuple[Any, ...], list[tuple[str, dict[str, Any]]]] = defaultdict(list)
    for component, shape in components.items():
        for name, field in shape.get("properties", {}).items():
            if "enum" in (field := field.get("items", field)):
                values = tuple(value for value in field["enum"] if value is not None)
                uses[values].append((f"{component.removeprefix('Patched').removesuffix('Request')}.{name}", field))
    given = reference().enum_names
    for values, fields in uses.items():
        name = next((given[place] for place, _ in fields if place in given), _joined(fields[0][0]))
        if name in components:
            raise ImproperlyConfigured(f"{name} is taken. Name {fields[0][0]} under [enums] in a reference.toml.")
        components[name] = {key: value for key, value in fields[0][1].items() if key == "type"} | {"enum": list(values)}
        for _, field in fields:
            rest = {key: value for key, value in field.items() if key not in ("enum", "type")}
            link = {"$ref": f"#/components/schemas/{name}"}
            field.clear()
            field.update({"allOf": [link], **rest} if rest else link)


def _joined(place: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in place.replace(".", "_").split("_"))
