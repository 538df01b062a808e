SET LOCAL work_mem = '256MB';
SET LOCAL temp_buffers = '256MB';
CREATE FUNCTION pg_temp.refuse(found boolean, cause text) RETURNS void LANGUAGE plpgsql
    AS 'BEGIN IF found THEN RAISE EXCEPTION USING MESSAGE = cause; END IF; END';
CREATE FUNCTION pg_temp.public_id() RETURNS text LANGUAGE sql
    AS $$SELECT substr(replace(gen_random_uuid()::text, '-', ''), 9)$$;
CREATE FUNCTION pg_temp.gap(x float8, y float8, z float8) RETURNS float8 LANGUAGE sql AS 'SELECT x * x + y * y + z * z';
-- What `open_matches.sql` and `changes.sql` write.
CREATE TEMPORARY TABLE mutual (low integer, high integer, at timestamptz);
CREATE TEMPORARY TABLE changed (low integer, high integer, kind text, match text);
