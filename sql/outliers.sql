-- Scores for every member or row, from a model of what is usual whose constants are in the statement.

-- name: large_groups
SELECT {{peers}}, count(*) AS full_count FROM {{rows}} GROUP BY ALL HAVING count(*) > {{most}};

-- name: peer_medians
-- A median holds its values in memory, so a large group gives a sample of them.
SELECT {{peers}}, coalesce(any_value(full_count), count(*)) AS peer_count, {{medians}}
FROM {{rows}} LEFT JOIN large_groups ON {{same}}
WHERE full_count IS NULL OR hash(hash({{key}}, {{seed}})) % full_count < {{most}}
GROUP BY {{columns}}
HAVING count(*) >= {{fewest}};

-- name: judged_count
SELECT coalesce(sum(peer_count), 0) FROM peer_medians;

-- name: departures
SELECT *, {{departures}} FROM {{rows}} JOIN peer_medians ON {{same}};

-- name: scores
-- Rounding keeps the order of equal rows the same on any number of threads.
SELECT *, round(sqrt({{squared}}), 4) AS score FROM {{points}};

-- name: standing_out
SELECT * FROM ({{scores}}) WHERE score >= $limit;

-- name: oddest
SELECT * FROM standing_out ORDER BY score DESC, identity, code LIMIT $most;

-- name: explained
SELECT code, score, features, reason FROM standing_out JOIN words USING (code);

-- name: every_score
SELECT code, score, coalesce(features, []) AS features, coalesce(reason, '') AS reason
FROM (SELECT code FROM {{rows}})
LEFT JOIN (SELECT code, score FROM ({{scores}})) USING (code)
LEFT JOIN words USING (code);
