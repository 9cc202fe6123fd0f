-- Each basket as a list of its items' ranks.

-- name: baskets
-- An item rung up twice is still in the basket only once.
SELECT list_filter(ranks, lambda rank, position: list_position(ranks, rank) = position) AS ranks
FROM (SELECT list(rank) AS ranks FROM ({{occurrences}}) WHERE {{share}} GROUP BY basket);

-- name: trimmed_baskets
SELECT list_filter(ranks, lambda rank: rank < {{ranks}}) AS ranks FROM baskets;

-- name: sizes
SELECT len(ranks) AS size, count(*) FROM baskets WHERE size > 1 GROUP BY size ORDER BY size DESC;

-- name: commonest
SELECT rank, count(*) AS count
FROM (SELECT unnest(ranks) AS rank FROM probe)
GROUP BY rank
HAVING count >= {{floor}}
ORDER BY count DESC, rank
LIMIT {{top}};
