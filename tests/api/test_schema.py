"""The replies agree with the OpenAPI schema, for good requests and for those that schemathesis makes up."""

import io
import json
import re
from pathlib import Path

import pytest
import schemathesis
from django.core.management import call_command
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from benchmarks.api.calls import CALLS
from benchmarks.api.scene import Scene, invent, sign_in
from cmb.api.errors import FIELD_CODES
from cmb.api.handler import Handler
from cmb.api.middleware import API_PREFIX
from cmb.api.reference import reference
from cmb.durability import repair

ROOT = Path(__file__).parents[2]
FOR_STAFF = {"already_banned", "not_banned", "erased", "already_drawn", "no_earlier_version", "not_live"}
FOR_STAFF |= {"retired", "not_retired", "no_data"}
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]
# What no generator can guess. With real ones, made-up values reach the services and the database.
UNGUESSABLE = {"profile", "message", "ticket", "current_password", "id_token", "trigger", "keys"}


@pytest.mark.thorough
def test_the_schema_is_valid_and_made_without_a_warning():
    written = io.StringIO()
    call_command("spectacular", "--validate", "--fail-on-warn", stdout=written)
    assert "openapi: 3" in written.getvalue()


def test_every_operation_has_a_summary_and_every_json_body_an_example(operations):
    assert [name for name, operation in operations.items() if not operation.get("summary")] == []
    bodies = {name: one.get("requestBody", {}).get("content", {}) for name, one in operations.items()}
    assert [name for name, body in bodies.items() if "examples" not in body.get("application/json", ["examples"])] == []


def test_every_text_and_number_in_a_reply_has_an_example_of_its_type(schema):
    for component, shape in schema["components"]["schemas"].items():
        if not (component.endswith("Request") or component.startswith("Error")):
            for name, field in shape.get("properties", {}).items():
                kind = {"string": str, "integer": int, "number": float}.get(field.get("type"))
                if kind and field.get("format") not in ("date-time", "date"):
                    assert isinstance(field.get("example"), kind), f"Add {component}.{name} to reference.toml."


def test_every_error_code_in_the_source_is_in_the_schema(operations):
    source = "".join(path.read_text() for app in ("matching", "raffles") for path in (ROOT / app).rglob("*.py"))
    raised = set(re.findall(r'\bcode="([a-z_]+)"', source))
    listed = {
        code
        for operation in operations.values()
        for status, reply in operation["responses"].items()
        if int(status) >= 400
        for code in reply["content"]["application/json"]["examples"]
    }
    assert raised - FOR_STAFF - FIELD_CODES.keys() <= listed == set(reference().errors)


@pytest.fixture(scope="module")
def api(schema):
    loaded = schemathesis.openapi.from_dict(json.loads(json.dumps(schema)))
    loaded.app = Handler()
    # Values mined from our source would make the seeded cases change with any edit.
    loaded.config.analysis.constants.enabled = False
    return loaded


@pytest.mark.slow
@pytest.mark.parametrize("name", CALLS)
def test_replies_keep_to_the_schema(transactional_db, redis, api, check_declared, name):
    repair.rebuild_indexes()
    method, path = name.split()
    operation = api[API_PREFIX + path][method]

    def prepared():
        redis.delete("", *redis.keys("throttle:*"))
        scene = Scene(invent())
        scene.message_from(scene.partner)
        scene.admirer(), scene.neighbour(), scene.blocked()
        return CALLS[name](scene), {"Authorization": f"Bearer {sign_in(scene.member)}"}

    call, headers = prepared()
    content = {"body": call.body, "media_type": "application/json"} if call.body else {}
    if not call.file:
        good = operation.Case(path_parameters=call.path, query=call.query, **content)
        assert good.call_and_validate(headers=headers, checks=CHECKS).status_code < 300

    modes = [operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]

    @seed(7)
    @settings(
        max_examples=30, deadline=None, database=None, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )
    @given(st.one_of(modes), st.sampled_from([True, True, False]))
    def fuzz(case, with_real_ids):
        call, headers = prepared()
        if with_real_ids:
            case.path_parameters = call.path
            if call.body and isinstance(case.body, dict):
                case.body |= {field: call.body[field] for field in UNGUESSABLE & call.body.keys()}
        check_declared(name, case.call_and_validate(headers=headers, checks=CHECKS))

    fuzz()
