-- Each basket as a list of its items' ranks.

-- name: baskets
-- An item rung up twice is still in the basket only once. Searching a short list is quicker than hashing it.
SELECT CASE WHEN len(ranks) > 200 THEN list_distinct(ranks)
    ELSE list_filter(ranks, lambda rank, position: list_position(ranks, rank) = position) END AS ranks
FROM (SELECT list(rank) AS ranks FROM ({{occurrences}}) WHERE {{share}} GROUP BY basket);

-- name: trimmed_baskets
SELECT list_filter(ranks, lambda rank: rank < {{ranks}}) AS ranks FROM baskets;

-- name: sizes
SELECT len(ranks) AS size, count(*) FROM baskets WHERE size > 1 GROUP BY size ORDER BY size DESC;

-- name: near_copies
-- What each basket shares with the one that has most in common with `others` more.
-- Baskets are compared only by their rarer items, as many as a budget allows.
WITH lines AS MATERIALIZED (
    SELECT rowid AS basket, unnest(ranks) AS rank FROM probe
), rare AS (
    SELECT rank, count(*) AS count FROM lines GROUP BY rank HAVING count > {{others}}
    QUALIFY sum(count * count) OVER (ORDER BY count, rank) <= {{budget}}
), compared AS MATERIALIZED (
    FROM lines SEMI JOIN rare USING (rank)
), overlap AS (
    SELECT a.basket, count(*) AS shared
    FROM compared AS a JOIN compared AS b ON a.rank = b.rank AND a.basket <> b.basket
    GROUP BY a.basket, b.basket
    HAVING shared > 1
), model AS (
    SELECT basket FROM overlap GROUP BY basket ORDER BY max(shared, {{others}})[{{others}}] DESC, basket LIMIT 1
)
SELECT list(rank) AS ranks
FROM lines SEMI JOIN (FROM lines SEMI JOIN model USING (basket)) USING (rank)
GROUP BY basket
HAVING count(*) >= {{length}};

-- name: commonest
SELECT rank, count(*) AS count
FROM (SELECT unnest(ranks) AS rank FROM probe)
GROUP BY rank
HAVING count >= {{floor}}
ORDER BY count DESC, rank
LIMIT {{top}};
