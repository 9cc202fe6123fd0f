-- Censuses of a column of text, from which its spelling is decided. Each `rows` gives (file, line, text).

-- name: first_values
SELECT text FROM ({{rows}}) WHERE text IS NOT NULL LIMIT 2000;

-- name: first_where
SELECT line, text FROM ({{rows}}) WHERE file = {{file}} AND text IS NOT NULL
ORDER BY ({{condition}}) IS NOT TRUE, line LIMIT 1;

-- name: bare_numbers
-- A sign counts as a digit, which only makes the bound looser.
SELECT
    file, count(*), count(*) FILTER ({{fits}}),
    max(CASE WHEN point > 0 THEN point - 1 ELSE strlen(text) END),
    max(CASE WHEN point > 0 THEN strlen(text) - point ELSE 0 END),
    max(point) > 0,
    bool_or(point = 0 AND prefix(text, '0') AND text <> '0')
FROM (
    SELECT file, text, instr(text, '.') AS point
    FROM (SELECT {{distinct}} file, text FROM ({{rows}}) WHERE text IS NOT NULL)
)
GROUP BY file;

-- name: number_shapes
-- Values that differ only in digits other than zero are spelled alike, so one stands for all. Amid a long
-- number, zeros make no difference either. An exponent's digits matter, so those values stay as they are.
SELECT
    file,
    CASE WHEN (contains(text, 'e') OR contains(text, 'E')) AND {{has_exponent}} THEN text
         WHEN strlen(text) > 14 AND right(text, 1) BETWEEN '1' AND '9'
         THEN translate(left(text, 8), '23456789', '11111111') || translate(substr(text, 9), '023456789', '111111111')
         ELSE translate(text, '23456789', '11111111') END AS text,
    count(*) AS repeats
FROM (SELECT DISTINCT file, text FROM ({{rows}}) WHERE text IS NOT NULL AND file IN {{files}})
GROUP BY ALL;

-- name: any_numbers
WITH judged AS (
    SELECT *, {{fits}} AS fits FROM number_shapes
), sized AS (
    SELECT
        *,
        CASE WHEN fits THEN {{size}} END AS size,
        CASE WHEN fits THEN regexp_extract(text, {{currency}}) END AS currency
    FROM judged
)
SELECT
    file, sum(repeats),
    bool_or(fits AND regexp_matches(text, '\d[.,]|(^|\PL)[.,]\d')),
    bool_or(regexp_full_match(text, '0\d+|\d+[eE]\d+')),
    coalesce(sum(repeats) FILTER (fits), 0),
    coalesce(max(strlen(ltrim(split_part(size, '.', 1), '0'))), 0),
    coalesce(max(strlen(split_part(size, '.', 2))), 0),
    bool_and({{bare}}),
    concat_ws(
        ' ',
        CASE WHEN bool_or(fits AND {{has_exponent}}) THEN 'exponent' END,
        CASE WHEN bool_or(fits AND contains(text, '%')) THEN 'percent' END
    ),
    coalesce(list(DISTINCT currency ORDER BY currency) FILTER (currency <> ''), []),
    bool_or(fits AND NOT contains(text, '%') AND regexp_matches(text, '[1-9]'))
FROM sized
GROUP BY file;

-- name: plain_number
-- Zero is the same in any unit, and a workbook holds the cell that it shows as 10% as the number 0.1.
SELECT file, line, text FROM ({{rows}})
WHERE regexp_matches(text, '[1-9]') AND ({{fits}})
    AND NOT (file IN {{typed}} AND coalesce(abs(TRY_CAST(text AS DOUBLE)) <= 1, false))
ORDER BY file, line LIMIT 1;

-- name: dates
WITH read AS (
    SELECT file, {{day_first}} AS day_first, {{month_first}} AS month_first
    FROM (SELECT {{distinct}} file, text FROM ({{rows}}) WHERE text IS NOT NULL)
), judged AS (
    SELECT
        file,
        day_first BETWEEN {{earliest}} AND {{latest}} AS fits_day_first,
        month_first BETWEEN {{earliest}} AND {{latest}} AS fits_month_first,
        day_first <> month_first AS differs
    FROM read
)
SELECT
    file, count(*), count(*) FILTER (fits_day_first), count(*) FILTER (fits_month_first),
    count(*) FILTER (fits_day_first OR fits_month_first), coalesce(bool_or(differs), false)
FROM judged
GROUP BY file;

-- name: unread_dates
-- The least and the greatest value of each shape that no form so far reads.
SELECT min(text), max(text)
FROM (
    SELECT text FROM (SELECT {{distinct}} text FROM ({{rows}}) WHERE text IS NOT NULL AND file IN {{files}})
    WHERE {{day_first}} IS NULL AND {{month_first}} IS NULL AND regexp_matches(text, '\d\d')
    LIMIT 200000
)
GROUP BY translate(text, '012345678', '999999999')
ORDER BY count(*) DESC, 1
LIMIT 1000;

-- name: year_spans
-- How many years the dates cover if the year comes last, and if it comes first.
SELECT
    max(year(year_last)) - min(year(year_last)), max(year(year_first)) - min(year(year_first)),
    count(year_first) >= count(year_last)
FROM (
    SELECT coalesce({{day_first}}, {{month_first}}) AS year_last, {{year_first}} AS year_first
    FROM (SELECT DISTINCT text FROM ({{rows}}))
);
