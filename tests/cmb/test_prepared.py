"""What a psycopg cursor would have seen to."""

import pytest
from django.db import IntegrityError, OperationalError, close_old_connections, connection, transaction

from cmb.models import ThrottleWindow
from cmb.sql import Lock, Statement

pytestmark = pytest.mark.django_db(transaction=True)

add = Statement("INSERT INTO cmb_throttlewindow (key, used, ends) VALUES (:key, 1, 1) RETURNING key")
lock = Lock("SELECT count(pg_advisory_xact_lock(1))")


@pytest.fixture(autouse=True)
def _only_postgresql():
    if connection.vendor != "postgresql":
        pytest.skip("SQLite has no sessions.")


def keys():
    return sorted(ThrottleWindow.objects.values_list("key", flat=True))


@pytest.mark.parametrize("first", [None, lock])
def test_a_statement_begins_its_transaction_and_outlasts_the_rollback(first):
    with transaction.atomic():
        assert add.rows_locking(first, key="a") == [("a",)]
        transaction.set_rollback(True)
    assert keys() == []
    add.rows_locking(first, key="b")
    assert keys() == ["b"]


@pytest.mark.parametrize("first", [None, lock])
def test_an_error_has_djangos_class_and_leaves_the_connection_usable(first):
    add.rows(key="a")
    with pytest.raises(IntegrityError):
        add.rows_locking(first, key="a")
    add.rows_locking(first, key="b")
    assert keys() == ["a", "b"]


def test_a_lock_that_fails_stops_the_write_behind_it():
    add.rows(key="a")
    with pytest.raises(IntegrityError):
        add.rows_locking(Lock("INSERT INTO cmb_throttlewindow (key, used, ends) VALUES ('a', 1, 1)"), key="b")
    assert keys() == ["a"]


@pytest.mark.parametrize("first", [None, lock])
def test_a_lost_connection_is_an_outage(first):
    with pytest.raises(OperationalError):
        Statement("SELECT pg_terminate_backend(pg_backend_pid())").rows_locking(first)
    with pytest.raises(OperationalError):
        add.rows_locking(first, key="a")
    close_old_connections()
    assert add.rows_locking(first, key="a") == [("a",)]
