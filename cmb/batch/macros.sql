-- How the text of a cell becomes a value. A read_* macro gives NULL for text that it cannot read for certain.

-- Spreadsheets run a cell that starts with one of these signs, unless an apostrophe comes first.
CREATE MACRO escape_formula(t) AS CASE WHEN regexp_matches(t, '^''*[-=+@\t\r]') THEN '''' || t ELSE t END;
CREATE MACRO unescape_formula(t) AS
    CASE WHEN starts_with(t, '''') THEN regexp_replace(t, '^''(''*[-=+@\t\r])', '\1') ELSE t END;

CREATE MACRO trimmed(t) AS nullif(regexp_replace(t, '^[\s\p{Z}]+|[\s\p{Z}]+$', '', 'g'), '');

-- The escapes that PostgreSQL's COPY and MySQL write.
CREATE MACRO unescape_backslashes(t) AS CASE WHEN NOT contains(t, '\') THEN t ELSE trimmed(array_to_string(
    list_transform(string_split(t, '\\'), lambda piece: piece
        .replace('\n', chr(10)).replace('\r', chr(13)).replace('\t', chr(9)).replace('\b', chr(8))
        .replace('\f', chr(12)).replace('\v', chr(11)).replace('\0', chr(0)).replace('\Z', chr(26))),
    '\')) END;

-- MongoDB's Extended JSON, and the ids in its CSV.
CREATE MACRO bson_date(t) AS coalesce(
    strftime(try(epoch_ms(TRY_CAST(coalesce(t ->> '/$date/$numberLong', t ->> '/$date') AS BIGINT))), '%Y-%m-%dT%H:%M:%S.%gZ'),
    t ->> '/$date');
CREATE MACRO unwrap_bson(t) AS CASE
    WHEN starts_with(t, 'ObjectId(') THEN regexp_replace(t, '^ObjectId\(["'']?([0-9a-fA-F]{24})["'']?\)$', '\1')
    WHEN NOT starts_with(t, '{') THEN t
    WHEN regexp_matches(t, '^\{\s*"\$') AND json_valid(t) THEN coalesce(
        t ->> '/$oid', t ->> '/$uuid', t ->> '/$numberInt', t ->> '/$numberLong', t ->> '/$numberDouble',
        t ->> '/$numberDecimal', bson_date(t), t)
    ELSE t END;

-- Vectors. Spark ML's are dense (type 1) or sparse, NumPy prints no commas, and PostgreSQL prints braces.
CREATE MACRO spark_vector(v) AS CASE WHEN v['type'] = 1 THEN v['values'] WHEN v['size'] <= 65536 THEN
    list_transform(range(v['size']), lambda i: coalesce(v['values'][list_position(v['indices'], i)], 0)) END;
CREATE MACRO read_vector(t) AS CASE
    WHEN starts_with(t, '{"') THEN TRY_CAST(spark_vector(try(from_json(
        t, '{"type": "INTEGER", "size": "INTEGER", "indices": ["INTEGER"], "values": ["DOUBLE"]}'))) AS FLOAT[])
    WHEN starts_with(t, '{') THEN TRY_CAST(translate(t, '{}', '[]') AS FLOAT[])
    WHEN contains(t, '...') THEN NULL
    WHEN contains(t, ',') THEN TRY_CAST(t AS FLOAT[])
    ELSE TRY_CAST(regexp_replace(t, '([^\s\[])\s+([^\s\]])', '\1,\2', 'g').regexp_replace('([^\s\[])\s+([^\s\]])', '\1,\2', 'g') AS FLOAT[]) END;

CREATE MACRO has_control_character(t) AS regexp_matches(t, '[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]');
CREATE MACRO keyword(t) AS regexp_replace(lower(nfc_normalize(t)), '[\s_.''"\[\]{}-]', '', 'g');

-- Numbers. 1,234 and 1.234 could each be a fraction or over a thousand.
CREATE MACRO could_be_thousands(t, mark) AS regexp_full_match(t, '[-+−]?[1-9]\d{0,2}[' || mark || ']\d{3}');
CREATE MACRO proves_decimal_comma(t) AS
    contains(t, ',') AND regexp_full_match(t, '[-+−]?\d*,\d+([eE][-+]?\d+)?') AND NOT could_be_thousands(t, ',');
CREATE MACRO plain_number(t) AS coalesce(TRY_CAST(t AS DOUBLE), TRY_CAST(replace(t, '−', '-') AS DOUBLE));
CREATE MACRO ungrouped(t, mark) AS
    CASE WHEN regexp_matches(t, '^[-+−]?[1-9]\d{0,2}([' || mark || ']\d{3})+([^\d' || mark || ']\d+)?$')
         THEN replace(t, mark, '') ELSE t END;
CREATE MACRO read_number(t, decimal_mark) AS CASE decimal_mark
    WHEN 'point' THEN plain_number(ungrouped(t, ','))
    WHEN 'comma' THEN plain_number(replace(ungrouped(t, '.'), ',', '.'))
    WHEN 'either' THEN plain_number(replace(t, ',', '.'))
    WHEN 'comma seen' THEN CASE WHEN NOT could_be_thousands(t, '.') THEN plain_number(replace(t, ',', '.')) END
    ELSE plain_number(t) END;

-- Dates. Every spelling is rewritten as year-month-day, with the time of day left as it was.
CREATE MACRO has_year_last(t) AS regexp_matches(t, '^\d\d?[-/.] ?\d\d?[-/.] ?\d{4}\b');
CREATE MACRO date_field(t, n) AS TRY_CAST(regexp_extract(t, '^(\d\d?)[-/.] ?(\d\d?)[-/.] ?\d{4}\b', n) AS INTEGER);
CREATE MACRO could_be_either_order(t) AS
    date_field(t, 1) BETWEEN 1 AND 12 AND date_field(t, 2) BETWEEN 1 AND 12 AND date_field(t, 1) <> date_field(t, 2);
CREATE MACRO year_first(t, replacement) AS
    regexp_replace(t, '^(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}),?', replacement);
CREATE MACRO with_month_number(t) AS
    strftime(try_strptime(
        regexp_replace(regexp_replace(regexp_extract(t, '^.*?\d{4}'), '(\d)(st|nd|rd|th)', '\1'), '[-/., ]+', ' ', 'g'),
        ['%d %b %Y', '%d %B %Y', '%b %d %Y', '%B %d %Y']
    ), '%Y-%m-%d') || regexp_replace(t, '^.*?\d{4},?', '');
CREATE MACRO iso_spelling(t, date_order) AS CASE
    WHEN regexp_matches(t, '^\d{4}-\d\d?-\d') THEN t
    WHEN regexp_matches(t, '^\d{4}[/.]\d\d?[/.]\d') THEN regexp_replace(t, '^(\d{4})[/.](\d\d?)[/.]', '\1-\2-')
    WHEN regexp_full_match(t, '(19|20)\d{6}') THEN t[1:4] || '-' || t[5:6] || '-' || t[7:8]
    WHEN NOT has_year_last(t) THEN with_month_number(t)
    WHEN date_order = 'dmy' THEN year_first(t, '\3-\2-\1')
    WHEN date_order = 'mdy' THEN year_first(t, '\3-\1-\2')
    WHEN could_be_either_order(t) THEN NULL
    WHEN date_field(t, 1) > 12 THEN year_first(t, '\3-\2-\1')
    ELSE year_first(t, '\3-\1-\2') END;
CREATE MACRO read_date(iso) AS
    CASE WHEN regexp_matches(iso, '^\d+-\d+-\d\d?($|[ T]\d\d?:\d\d)') THEN TRY_CAST(regexp_extract(iso, '^[\d-]+') AS DATE) END;
CREATE MACRO read_unix_time(t) AS CASE
    WHEN regexp_full_match(t, '\d{9,10}(\.\d+)?') THEN to_timestamp(TRY_CAST(t AS DOUBLE))
    WHEN regexp_full_match(t, '\d{12,13}') THEN to_timestamp(TRY_CAST(t AS DOUBLE) / 1000) END;
-- Abbreviations such as CST name several zones, so they are not read.
CREATE MACRO read_time(iso) AS CASE
    WHEN regexp_matches(iso, '(?i)[ap]m$') THEN TRY_CAST(try_strptime(
        regexp_replace(upper(iso), '\s*([AP]M)$', ' \1'), ['%Y-%m-%d %I:%M %p', '%Y-%m-%d %I:%M:%S %p']) AS TIMESTAMPTZ)
    WHEN regexp_full_match(iso, '[\d-]+([ T]\d\d?:\d\d)?') OR regexp_full_match(iso, '[\d-]+[ T][\d:.]+')
        THEN TRY_CAST(iso AS TIMESTAMPTZ)
    WHEN regexp_full_match(iso, '[\d-]+[ T][\d:.]+ ?(Z|UTC|GMT|[-+]\d\d(:?\d\d)?)') THEN TRY_CAST(
        regexp_replace(regexp_replace(iso, ' ?(Z|UTC|GMT)$', '+00'), '^([\d-]+[ T]\d+:\d\d)(?:(:[\d.]+)|) ?([-+])', '\1\2\3')
            .regexp_replace('([ T]\d+:\d\d)([-+])', '\1:00\2') AS TIMESTAMPTZ) END;

-- A day that was stored as a moment. Midnight further east is written as a round time late on the day before.
CREATE MACRO may_be_next_midnight(iso) AS regexp_matches(iso, '[ T](1[1-9]|2[0-3]):(00|15|30|45)(:00(\.0+)?)?( ?[-+ZUG].*)?$');
-- Within three hours of midnight, it may be that of a neighbouring zone. UTC has no neighbours: it asks for the day as written.
CREATE MACRO day_in_zone(moment, as_written, zone) AS CASE
    WHEN moment = date_trunc('day', moment) THEN CAST(moment AS DATE)
    WHEN zone = 'UTC' OR moment IS NULL OR hour(moment) BETWEEN 3 AND 20 THEN as_written END;
CREATE MACRO read_day(iso, zone) AS CASE
    WHEN NOT may_be_next_midnight(iso) THEN read_date(iso)
    WHEN zone <> '' THEN list_transform([read_time(if(regexp_matches(iso, ':[\d.]+ ?[-+ZUG]'), iso, iso || 'Z'))],
        lambda stored: day_in_zone(stored, read_date(iso), zone))[1] END;
CREATE MACRO epoch_number(t) AS
    CASE WHEN regexp_full_match(t, '-?\d{1,13}(\.0)?') AND NOT regexp_full_match(t, '(19|20)\d{6}') THEN TRY_CAST(t AS BIGINT) END;
CREATE MACRO epoch_spelling(t, milliseconds) AS CASE WHEN epoch_number(t) * milliseconds % 900000 = 0
    THEN strftime(epoch_ms(epoch_number(t) * milliseconds), '%Y-%m-%dT%H:%M:%SZ') END;

-- A moment as `cmb.sql.timestamp` writes it.
CREATE MACRO sql_time(moment) AS replace(strftime(make_timestamp(epoch_us(moment)), '%Y-%m-%d %H:%M:%S.%f'), '.000000', '');
