-- From these entries, apps learn of what was loaded.
WITH entries AS (SELECT unnest(ARRAY[low, high]) AS owner, kind, match FROM changed), counters AS (
    INSERT INTO chat_changecounter AS counter (member, last) SELECT owner, count(*) FROM entries GROUP BY 1 ORDER BY 1
    ON CONFLICT (member) DO UPDATE SET last = counter.last + excluded.last RETURNING member, last
)
INSERT INTO chat_change (owner_id, number, kind, match)
SELECT owner, last + 1 - row_number() OVER (PARTITION BY owner), kind, match FROM entries JOIN counters ON member = owner;
