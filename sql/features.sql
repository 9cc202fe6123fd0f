-- name: moments
-- For each value: how many rows have one, and the sums of its first three powers.
SELECT
    count(COLUMNS(*)),
    sum(COLUMNS(*)),
    sum(COLUMNS(*) * COLUMNS(*)),
    sum(COLUMNS(*) * COLUMNS(*) * COLUMNS(*))
FROM (SELECT {{values}} FROM {{rows}});

-- name: typical_sizes
-- The geometric mean of each value's size, zeros aside. Unlike a median, it needs no sort.
SELECT exp(avg(ln(nullif(abs(COLUMNS(*)), 0))))
FROM (SELECT {{values}} FROM {{rows}});

-- name: members
-- Codes depend on the order of loading, so a member's identity comes from its natural keys.
SELECT code, hash({{keys}}) AS identity, {{key}} = '' AS is_empty, {{values}}
FROM ({{cells}}) AS cells
JOIN ({{members}}) AS members USING (code);

-- name: labelled_members
SELECT {{shown}}, label
FROM labelled
JOIN ({{members}}) AS members USING (code)
ORDER BY {{path}};
