from contextlib import contextmanager

import pytest
from django.db import transaction
from drf_spectacular.generators import SchemaGenerator

from benchmarks.api.provider import identity_providers
from cmb.api.middleware import API_PREFIX


@pytest.fixture(scope="session")
def schema():
    return SchemaGenerator().get_schema(public=True)


@pytest.fixture(scope="session")
def operations(schema):
    """Each operation of the members' API, named as in `GET matches/{id}/`."""
    return {
        f"{method.upper()} {path.removeprefix(API_PREFIX)}": operation
        for path, methods in schema["paths"].items()
        for method, operation in methods.items()
    }


@pytest.fixture(scope="session")
def check_declared(operations):
    """Fails for an error that the schema does not list, with its status, for the operation."""

    def check(operation, response):
        if (status := response.status_code) >= 400:
            listed = operations[operation]["responses"][str(status)]["description"]
            assert f"`{response.json()['error']['code']}`" in listed

    return check


@pytest.fixture(scope="session")
def stand_in_providers():
    with identity_providers() as providers:
        yield providers


@pytest.fixture(autouse=True)
def _no_outside_provider(settings, stand_in_providers):
    settings.IDENTITY_PROVIDERS = stand_in_providers


@pytest.fixture
def undone(db):
    """`with undone():` takes back what SQL did inside. Unlike `atomic`, it lets the commit hooks run."""

    @contextmanager
    def rolled_back():
        point = transaction.savepoint_create()
        yield
        transaction.savepoint_rollback(point)

    return rolled_back


@pytest.fixture
def send(client):
    def send(method, url, body, content_type, token=None, **extra):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return client.generic(method, url, body, content_type, headers=headers, **extra)

    return send
