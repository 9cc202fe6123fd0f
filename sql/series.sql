-- The series and the members' names that forecasts, explanations and outliers start from.

-- name: numbers
-- Arrays of plain floats are the quickest to fetch, so an empty value becomes NaN.
SELECT COLUMNS('^code_'), coalesce(COLUMNS('^value_')::DOUBLE, 'nan')
FROM ({{cells}});

-- name: facts_by_day
SELECT day - DATE '0001-01-01' + 1 AS day, count(*)::DOUBLE AS facts FROM ({{facts}}) GROUP BY ALL;

-- name: share_of_day
-- Of the earlier days: the share of facts that had come by the last day's last moment, and of days that had ended.
WITH recent AS ({{facts}}),
last_moment AS (SELECT max(second) AS moment FROM recent WHERE day = $day),
earlier_days AS (
    SELECT count(*) AS facts, count_if(second <= moment) AS by_then
    FROM recent, last_moment
    WHERE day < $day AND moment IS NOT NULL
    GROUP BY day
)
SELECT sum(by_then) / sum(facts), avg((by_then = facts)::INT) FROM earlier_days;

-- name: member_count
SELECT count(*) FROM ({{members}});

-- name: member_names
-- Codes carry no order, so members are sorted by their names and ids.
SELECT code, {{names}}
FROM ({{members}})
WHERE {{wanted}}
ORDER BY {{order}};

-- name: namesakes
SELECT coalesce(name_{{depth}}, ''), id_{{depth}}, code, {{names}}
FROM ({{members}})
WHERE name_{{depth}} IS NOT DISTINCT FROM (SELECT name_{{depth}} FROM ({{members}}) WHERE code = {{code}});

-- name: crossed_names
-- Whether a member's name is another's key, and whether its key is another's name.
SELECT count(CASE WHEN id_{{depth}} = {{name}} THEN 1 END), count(CASE WHEN name_{{depth}} = {{key}} THEN 1 END)
FROM ({{members}})
WHERE code <> {{code}};

-- name: segment_table
SELECT unnest(from_json($rows, {{structure}}), max_depth := 2);
