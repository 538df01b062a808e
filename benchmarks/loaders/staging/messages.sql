CREATE TEMPORARY TABLE staged (
    one text NOT NULL,
    other text NOT NULL,
    text varchar(4000) NOT NULL,
    at timestamptz NOT NULL CHECK (at < now() + interval '5 minutes')
);
-- COPY
CREATE TEMPORARY TABLE resolved AS
SELECT m.id AS match, m.ended_at IS NULL AS live, v.id AS sender, text, at
FROM staged LEFT JOIN people_profile v ON v.external_id = one LEFT JOIN people_profile c ON c.external_id = other
LEFT JOIN decisions_match m ON (low_id, high_id) = (least(v.id, c.id), greatest(v.id, c.id));
ANALYZE resolved;
SELECT pg_temp.refuse(count(*) > 0, 'An id is unknown, or a pair has no match') FROM resolved WHERE match IS NULL;

-- A message is known again by its time and text.
WITH written AS (
    INSERT INTO chat_message (public_id, match_id, sender_id, client_id, text, created_at)
    SELECT pg_temp.public_id(), match, sender,
        'loaded:' || digest || '-' || row_number() OVER (PARTITION BY match, sender, digest), text, at
    FROM (SELECT *, left(md5(extract(epoch FROM at) || ' ' || text), 16) AS digest FROM resolved WHERE live) digested
    ON CONFLICT DO NOTHING RETURNING id, match_id, sender_id, created_at
), newest AS (
    SELECT m.id AS match, m.public_id, low_id, high_id, max(w.created_at) AS at,
        (array_agg(w.id ORDER BY w.created_at DESC))[1] AS message,
        max(w.created_at) FILTER (WHERE sender_id = low_id) AS from_low,
        max(w.created_at) FILTER (WHERE sender_id = high_id) AS from_high
    FROM written w JOIN decisions_match m ON m.id = match_id GROUP BY m.id
), threads AS (
    INSERT INTO chat_thread (match_id, owner_id, other_id, last_message_id, last_at, read_until)
    SELECT match, owner, other, message, at, read
    FROM newest, LATERAL (VALUES (low_id, high_id, from_high), (high_id, low_id, from_low)) way(owner, other, read)
    ON CONFLICT (match_id, owner_id) DO UPDATE SET last_message_id = excluded.last_message_id, last_at = excluded.last_at
    WHERE chat_thread.last_at < excluded.last_at
)
INSERT INTO changed SELECT low_id, high_id, 'history', public_id FROM newest;
ANALYZE chat_message, chat_thread;
