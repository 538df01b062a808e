CREATE TEMPORARY TABLE staged (
    one text NOT NULL,
    other text NOT NULL CHECK (other <> one),
    decision text NOT NULL CHECK (decision IN ('like', 'pass', 'seen')),
    at timestamptz CHECK (at < now() + interval '5 minutes')
);
-- COPY
CREATE TEMPORARY TABLE resolved AS
SELECT DISTINCT ON (v.id, c.id) v.id AS viewer, c.id AS candidate, 'deleted' IN (v.status, c.status) AS gone, at,
    CASE decision WHEN 'like' THEN 3 WHEN 'pass' THEN 2 ELSE 1 END AS verdict,
    CASE WHEN decision = 'like' THEN pg_temp.gap(v.x - c.x, v.y - c.y, v.z - c.z) END AS gap
FROM staged LEFT JOIN people_profile v ON v.external_id = one LEFT JOIN people_profile c ON c.external_id = other
ORDER BY v.id, c.id, decision = 'seen', at DESC;
ANALYZE resolved;
SELECT pg_temp.refuse(count(*) > 0, 'An id is unknown') FROM resolved WHERE viewer IS NULL OR candidate IS NULL;

INSERT INTO decisions_decision (viewer_id, candidate_id, verdict, awaiting, at, gap)
SELECT r.viewer, r.candidate, r.verdict, r.verdict = 3 AND answer.viewer IS NULL, r.at, r.gap
FROM resolved r LEFT JOIN resolved answer ON (answer.viewer, answer.candidate) = (r.candidate, r.viewer) AND answer.verdict > 1
WHERE NOT r.gone ORDER BY 1, 2
ON CONFLICT (viewer_id, candidate_id) DO UPDATE
SET verdict = excluded.verdict, awaiting = excluded.awaiting, at = excluded.at, gap = excluded.gap
WHERE decisions_decision.verdict = 1 AND excluded.verdict > 1;
ANALYZE decisions_decision;

UPDATE decisions_decision mine SET awaiting = false FROM decisions_decision theirs
WHERE mine.awaiting AND (theirs.viewer_id, theirs.candidate_id) = (mine.candidate_id, mine.viewer_id) AND theirs.verdict > 1;
INSERT INTO mutual
SELECT mine.viewer_id, mine.candidate_id, greatest(mine.at, theirs.at) FROM decisions_decision mine
JOIN decisions_decision theirs ON (theirs.viewer_id, theirs.candidate_id) = (mine.candidate_id, mine.viewer_id)
WHERE mine.verdict = 3 AND theirs.verdict = 3 AND mine.viewer_id < mine.candidate_id;
