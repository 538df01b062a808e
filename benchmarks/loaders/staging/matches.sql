CREATE TEMPORARY TABLE staged (
    one text NOT NULL,
    other text NOT NULL CHECK (other <> one),
    at timestamptz CHECK (at < now() + interval '5 minutes')
);
-- COPY
CREATE TEMPORARY TABLE resolved AS
SELECT DISTINCT least(v.id, c.id) AS low, greatest(v.id, c.id) AS high, v.id + c.id IS NULL AS unknown, at,
    'deleted' IN (v.status, c.status) AS gone, pg_temp.gap(v.x - c.x, v.y - c.y, v.z - c.z) AS gap
FROM staged LEFT JOIN people_profile v ON v.external_id = one LEFT JOIN people_profile c ON c.external_id = other;
ANALYZE resolved;
SELECT pg_temp.refuse(bool_or(unknown), 'An id is unknown') FROM resolved;
SELECT pg_temp.refuse(true, 'A pair is repeated') FROM resolved GROUP BY low, high HAVING count(*) > 1;
DELETE FROM resolved WHERE gone;
DELETE FROM resolved USING decisions_decision
WHERE verdict NOT IN (1, 3) AND (low, high) = (least(viewer_id, candidate_id), greatest(viewer_id, candidate_id));

INSERT INTO decisions_decision (viewer_id, candidate_id, verdict, at, gap)
SELECT low, high, 3, at, gap FROM resolved UNION ALL SELECT high, low, 3, at, gap FROM resolved ORDER BY 1, 2
ON CONFLICT (viewer_id, candidate_id) DO UPDATE SET verdict = 3, awaiting = false;
INSERT INTO mutual SELECT low, high, at FROM resolved;
ANALYZE decisions_decision;
