CREATE TEMPORARY TABLE staged (
    one text NOT NULL,
    other text NOT NULL CHECK (other <> one),
    at timestamptz CHECK (at < now() + interval '5 minutes')
);
-- COPY
CREATE TEMPORARY TABLE resolved AS
SELECT DISTINCT ON (v.id, c.id) v.id AS blocker, c.id AS blocked, v.status = 'deleted' AS gone, at, c.name
FROM staged LEFT JOIN people_profile v ON v.external_id = one LEFT JOIN people_profile c ON c.external_id = other;
ANALYZE resolved;
SELECT pg_temp.refuse(count(*) > 0, 'An id is unknown') FROM resolved WHERE blocker IS NULL OR blocked IS NULL;

INSERT INTO people_block (blocker_id, blocked_id, created_at, known_name)
SELECT blocker, blocked, at, name FROM resolved
WHERE NOT gone AND NOT EXISTS (SELECT FROM people_liftedblock WHERE (blocker_id, blocked_id) = (blocker, blocked))
ORDER BY 1, 2
ON CONFLICT (blocker_id, blocked_id) DO UPDATE SET inherited = false WHERE people_block.inherited;
-- The product would go on to end these, but the benchmark's file has none.
SELECT pg_temp.refuse(count(*) > 0, 'A pair has a match')
FROM resolved JOIN decisions_matchside ON (owner_id, other_id) = (blocker, blocked);
ANALYZE people_block;
