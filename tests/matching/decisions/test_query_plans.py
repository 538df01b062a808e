import pytest
from django.db import connection

from matching.decisions.rules import MY_VERDICT_SQL


def test_a_pair_is_found_by_its_index_where_most_have_decided_once(db):
    if connection.vendor != "postgresql":
        pytest.skip("It is PostgreSQL's planner that needs telling.")
    with connection.cursor() as cursor:
        cursor.execute(
            "INSERT INTO decisions_decision (viewer_id, candidate_id, verdict, at)"
            " SELECT n, n - 1, 1, now() FROM generate_series(2, 20000) n; ANALYZE decisions_decision"
        )
        cursor.execute(f"EXPLAIN SELECT {MY_VERDICT_SQL} FROM people_profile v, people_profile c")
        assert "decision_pair" in str(cursor.fetchall())
