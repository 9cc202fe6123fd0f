-- Rows have an `identity` and raw values x0, x1, ... Their scaled values are z0, z1, ...

-- name: points
SELECT identity, {{scaled}}, 1 AS copies FROM {{rows}};

-- name: distinct_points
SELECT identity, {{scaled}}, count(*) AS copies FROM {{rows}} GROUP BY ALL;

-- name: sample
-- A lightweight coreset (Bachem, Lucic and Krause, 2018). Half of the chances are spread evenly and half
-- go by squared distance from the mean, so a few far points, which may deserve a cluster, are not missed.
-- A point's draw comes from its identity, so neither threads nor the order of rows can change it.
WITH chances AS (
    SELECT
        *,
        copies * ({{even_share}} + {{share_per_square}} * ({{squared_norm}})) AS share,
        CAST(hash(hash(identity, {{seed}})) AS DOUBLE) / 2 ** 64 AS draw
    FROM ({{points}})
)
SELECT * FROM chances WHERE draw < share * {{size}};

-- name: scores
-- The squared distance to a centre, less the part that is the same for all, is linear in the point.
-- The centres are constants in the statement, which is many times faster than joining a table of them.
WITH scaled AS (SELECT *, {{scaled}} FROM {{rows}}),
scores AS (SELECT *, {{scores}} FROM scaled)
SELECT *, least({{score_names}}) AS best FROM scores;

-- name: nearest_centres
SELECT *, CAST(CASE best {{choices}} END AS INTEGER) AS label FROM ({{scores}});

-- name: farthest_point
SELECT 2 * best + {{squared_norm}} AS squared_distance, {{coordinates}}
FROM ({{scores}})
ORDER BY CAST(squared_distance AS FLOAT) DESC, identity
LIMIT 1;

-- name: cluster_means
SELECT label, count(*) AS members, avg(COLUMNS(* EXCLUDE label))
FROM (SELECT label, {{values}} FROM {{labelled}})
GROUP BY label
ORDER BY label;
