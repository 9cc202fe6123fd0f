-- Looking members up, before a query is compiled.

-- name: live_members
-- A level keeps every code that it has given out, but only those still in the dimension are members.
SELECT {{columns}} FROM {{level}} SEMI JOIN (SELECT {{code}} FROM {{dimension}}) USING ({{code}})
WHERE {{condition}};

-- name: nearest_names
SELECT name FROM (SELECT DISTINCT name FROM ({{names}}))
ORDER BY jaro_winkler_similarity(lower(name), {{text}}) DESC, name
LIMIT 50;

-- name: loaded_days
SELECT DISTINCT {{day}} FROM {{fact}} ORDER BY 1;

-- name: found_members
SELECT code FROM ({{members}}) WHERE code IN (SELECT code FROM ({{codes}})) AND ({{found}});

-- name: has_own_keys
SELECT count(*) FROM ({{members}}) WHERE {{name}} <> {{key}} AND code IN (SELECT code FROM found_members);

-- name: listed_members
-- With its limit in the statement, a page of a large level needs no sort of all the names.
SELECT {{columns}} FROM ({{members}})
WHERE code IN (SELECT code FROM found_members)
ORDER BY {{order}} {{paging}};

-- name: fact_count
SELECT count(*) FROM ({{facts}});

-- name: chosen_facts
SELECT * FROM ({{facts}}) AS fact ORDER BY {{order}} {{paging}};

-- name: fact_rows
SELECT {{columns}}
FROM chosen_facts AS fact {{joins}}
ORDER BY {{order}};
