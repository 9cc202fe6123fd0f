-- Rows have an `identity` and raw values x0, x1, ... Points are rows with their coordinates z0, z1, ...

-- name: points
SELECT *, {{coordinates}} FROM {{rows}};

-- name: shapes
-- Centred and of unit length, two profiles have their correlation as their inner product.
-- A flat profile has no shape, so it gets an axis of its own.
WITH profiles AS (SELECT *, {{profile}} FROM {{rows}}),
levelled AS (SELECT *, ({{total}}) / {{count}} AS profile_level FROM profiles),
measured AS (SELECT *, sqrt({{squares}}) AS profile_length FROM levelled),
stretched AS (
    SELECT *, CASE WHEN profile_length > 1e-12 * abs(profile_level) THEN 1 / profile_length ELSE 0 END AS stretch
    FROM measured
)
SELECT *, {{coordinates}}, CAST(stretch = 0 AS DOUBLE) AS {{last}} FROM stretched;

-- name: sets
-- An empty set gets an item of its own, so that it is like other empty sets and unlike the rest.
WITH held AS (SELECT *, {{coordinates}} FROM {{rows}}),
counted AS (SELECT *, {{total}} AS items FROM held)
SELECT *, CAST(items = 0 AS DOUBLE) AS {{last}}, greatest(items, 1) AS set_size FROM counted;

-- name: single_points
SELECT identity, {{coordinates}}, 1 AS copies FROM {{points}};

-- name: counted_points
SELECT identity, {{coordinates}}, count(*) AS copies FROM {{points}} GROUP BY ALL;

-- name: distinct_points
SELECT {{coordinates}}, count(*) AS copies FROM {{points}} GROUP BY ALL LIMIT {{limit}};

-- name: sample
-- A lightweight coreset (Bachem, Lucic and Krause, 2018). Half of the chances are spread evenly and half
-- go by squared distance from the mean, so a few far points, which may deserve a cluster, are not missed.
-- A point's draw comes from its identity, so neither threads nor the order of rows can change it.
WITH chances AS (
    SELECT *, copies * ({{share}}) AS share, CAST(hash(hash(identity, {{seed}})) AS DOUBLE) / 2 ** 64 AS draw
    FROM ({{points}})
)
SELECT * FROM chances WHERE draw < share * {{size}};

-- name: scores
-- The nearest centre has the least score.
-- The centres are constants in the statement, which is many times faster than joining a table of them.
WITH scores AS (SELECT *, {{scores}} FROM {{points}})
SELECT *, least({{score_names}}) AS best FROM scores;

-- name: labels
SELECT *, CAST({{label}} AS INTEGER) AS label FROM {{points}};

-- name: farthest_point
SELECT {{gap}} AS gap, {{coordinates}}
FROM ({{scores}})
ORDER BY CAST(gap AS FLOAT) DESC, identity
LIMIT 1;

-- name: cluster_means
SELECT label, count(*) AS members, {{means}} FROM {{labelled}} GROUP BY label ORDER BY label;
