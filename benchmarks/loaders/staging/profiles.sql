CREATE TEMPORARY TABLE staged (
    id varchar(128) NOT NULL,
    name varchar(100) NOT NULL,
    gender text NOT NULL CHECK (gender IN ('woman', 'man', 'nonbinary')),
    birth_date date NOT NULL CHECK (birth_date BETWEEN current_date - interval '121 years' AND current_date - interval '18 years'),
    latitude float8 NOT NULL CHECK (latitude BETWEEN -90 AND 90),
    longitude float8 NOT NULL CHECK (longitude BETWEEN -180 AND 180),
    seeks text NOT NULL CHECK (string_to_array(seeks, '|') <@ '{woman,man,nonbinary}'),
    min_age smallint NOT NULL CHECK (min_age BETWEEN 18 AND max_age),
    max_age smallint NOT NULL CHECK (max_age <= 120),
    max_distance_km smallint NOT NULL CHECK (max_distance_km BETWEEN 1 AND 20040),
    CHECK ((latitude, longitude) <> (0, 0) AND NOT (latitude < -60 AND longitude BETWEEN -60 AND 70))
);
-- COPY
SELECT pg_temp.refuse(count(DISTINCT id) < count(*), 'An id is repeated') FROM staged;
WITH degrees AS (SELECT floor(latitude) AS north, floor(longitude) AS east, count(*) AS people FROM staged GROUP BY 1, 2)
SELECT pg_temp.refuse(count(*) > 0, 'Latitude and longitude seem swapped')
FROM degrees here JOIN degrees mirror ON (mirror.north, mirror.east) = (here.east, here.north)
WHERE mirror.people >= 20 * here.people AND abs(here.north - here.east) > 3;

-- As `people.derived` and `people.grid`.
INSERT INTO people_profile (public_id, external_id, status, name, gender, birth_date, bio, email, password_hash, timezone,
    country, latitude, longitude, seeks, min_age, max_age, max_distance_km, created_at, as_loaded, cell, x, y, z, reach, born,
    fingerprint)
SELECT pg_temp.public_id(), id, 'active', name, own, birth_date, '', '', '', 'UTC', '', north, east, sought, min_age, max_age,
    max_distance_km, now(), true, cell, cosd(north) * cosd(east), cosd(north) * sind(east), sind(north),
    (2 * sin(least(max_distance_km / 6371.0088::float8, pi()) / 2)) ^ 2, born,
    ((((((cell::bigint * 1000003 + born) % 2147483647 * 1000003 + max_distance_km) % 2147483647 * 1000003 + own)
        % 2147483647 * 1000003 + sought) % 2147483647 * 1000003 + min_age) % 2147483647 * 1000003 + max_age) % 2147483647
FROM staged,
    LATERAL (SELECT round((latitude + 90) * 100)::int AS line OFFSET 0) a,
    LATERAL (SELECT (line - 9000) / 100::float8 AS north, greatest(1, round(36000 * cosd((line - 9000) / 100::float8)))::int AS width OFFSET 0) b,
    LATERAL (SELECT round((longitude + 180) / 360 * width)::int % width AS place OFFSET 0) c,
    LATERAL (SELECT line * 36000 + place AS cell, round((place * 360::float8 / width - 180) * 1e5) / 1e5 AS east,
        to_char(birth_date, 'YYYYMMDD')::int AS born,
        CASE gender WHEN 'woman' THEN 1 WHEN 'man' THEN 2 ELSE 4 END AS own,
        (seeks LIKE '%woman%')::int + 2 * ('|' || seeks LIKE '%|man%')::int + 4 * (seeks LIKE '%nonbinary%')::int AS sought OFFSET 0) d
ORDER BY cell
ON CONFLICT DO NOTHING;
ANALYZE people_profile;
