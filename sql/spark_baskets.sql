-- Apriori's first passes on a cluster, where rows have no numbers and words have 64 bits.

-- name: baskets
SELECT list(DISTINCT CAST(rank AS INTEGER)) AS ranks, CAST(hash(basket) % 1000003 AS INTEGER) AS lot
FROM ({{occurrences}})
GROUP BY basket;

-- name: roots
SELECT CAST(rank AS UINTEGER) AS rank, count FROM counted;

-- name: pairs
-- Each executor counts its own baskets' pairs, so only counts are shuffled.
SELECT parent, rank, pairs.count, root.count AS parent_count, root.need
FROM (
    SELECT parent, rank, count(*) AS count
    FROM (
        SELECT parent, unnest(ranks) AS rank
        FROM (SELECT ranks, unnest(ranks) AS parent FROM baskets WHERE len(ranks) > 1)
        WHERE parent < {{ranks}}
    )
    WHERE rank < parent
    GROUP BY parent, rank
) AS pairs
JOIN (SELECT node AS parent, count, need FROM tree) AS root USING (parent)
SEMI JOIN (SELECT node AS rank FROM tree) USING (rank);

-- name: frequent
-- One row more than the cap is enough to pass it. Where the floor may rise, the commonest must come.
SELECT * FROM ({{counts}}) WHERE count >= greatest(need, {{floor}}) {{order}} LIMIT {{most}};

-- name: typical_baskets
SELECT median(root.count) FROM ({{pairs}}) AS pairs JOIN tree AS root ON root.node = pairs.parent;

-- name: pair_bitmaps
-- A pair's bitmap covers only its rarer item's baskets. Those are numbered in shares, which spread a
-- common item over the executors. After that one shuffle, the words are made where their share lies.
WITH held AS (
    SELECT parent, lot % shares AS share, list_filter(ranks, lambda other: other < parent) AS partners
    FROM (SELECT lot, ranks, unnest(ranks) AS parent FROM baskets WHERE len(ranks) > 2)
    JOIN (
        SELECT node AS parent, count // {{baskets_in_share}} + 1 AS shares
        FROM tree WHERE node IN (SELECT parent FROM ({{pairs}}))
    ) USING (parent)
), placed AS (
    SELECT *, row_number() OVER (PARTITION BY parent, share) - 1 AS place FROM held WHERE len(partners) > 1
), words AS (
    SELECT parent, share, word, rank, bit_or(bit) AS bits
    FROM (
        SELECT parent, share, place // 64 AS word, CAST(1 AS BIGINT) << CAST(place % 64 AS INTEGER) AS bit,
            unnest(partners) AS rank
        FROM placed
    )
    SEMI JOIN (SELECT parent, rank FROM ({{pairs}})) USING (parent, rank)
    GROUP BY parent, share, word, rank
), chunks AS (
    SELECT parent, share, rank, word // {{width}} AS row, {{gathered_words}} FROM words GROUP BY ALL
)
SELECT pairs.*, row * 1000003 + share AS chunk, {{words}}
FROM chunks JOIN ({{pairs}}) AS pairs USING (parent, rank);

-- name: filled_bitmaps
SELECT * FROM ({{bitmaps}}) WHERE ({{any_word}}) <> 0;
