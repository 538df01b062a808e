-- A block ends a match at once.
WITH made AS (
    INSERT INTO decisions_match (public_id, low_id, high_id, created_at, ended_at)
    SELECT pg_temp.public_id(), low, high, at, CASE WHEN blocked.one IS NOT NULL THEN at END
    FROM mutual LEFT JOIN (SELECT DISTINCT least(blocker_id, blocked_id), greatest(blocker_id, blocked_id) FROM people_block)
        blocked(one, other) ON (one, other) = (low, high)
    ORDER BY low, high ON CONFLICT DO NOTHING RETURNING *
), sides AS (
    INSERT INTO decisions_matchside (match_id, owner_id, other_id, created_at)
    SELECT id, owner, other, created_at FROM made, LATERAL (VALUES (low_id, high_id), (high_id, low_id)) way(owner, other)
    WHERE ended_at IS NULL
)
INSERT INTO changed SELECT low_id, high_id, 'match', public_id FROM made WHERE ended_at IS NULL;
ANALYZE decisions_match, decisions_matchside;
