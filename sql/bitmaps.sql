-- Make bitmaps. Every word of every bitmap has a slot, and `width` slots make a row.

-- name: packed
SELECT CAST(row AS BIGINT) AS row, {{gathered_words}}
FROM (
    SELECT slot // {{width}} AS row, list(CAST(slot % {{width}} AS INTEGER)) AS places, list(bits) AS words
    FROM (SELECT slot % CAST({{slots}} AS UINTEGER) AS slot, bit_or(bit) AS bits FROM ({{bits}}) GROUP BY 1)
    GROUP BY row
);

-- name: item_bits
WITH placed AS MATERIALIZED (
    SELECT ranks, row_number() OVER () - 1 AS place FROM baskets WHERE len(ranks) >= {{shortest}}
), marked AS (
    SELECT ranks, CAST(place // 127 AS UINTEGER) AS word, CAST(1 AS HUGEINT) << (place % 127) AS bit FROM placed
)
SELECT rank * CAST({{words}} AS UINTEGER) + word AS slot, bit
FROM (SELECT word, bit, unnest(ranks) AS rank FROM marked)
WHERE rank < {{ranks}};

-- name: item_bitmaps
SELECT CAST(row // {{chunks}} AS INTEGER) AS rank, CAST(row % {{chunks}} AS INTEGER) AS chunk, * EXCLUDE (row)
FROM ({{packed}});

-- name: pair_rows
-- A pair's bitmap covers only its rarer item's baskets, so it is as short as that item is rare.
SELECT *, CAST(sum(chunks) OVER (ORDER BY node) - chunks AS UINTEGER) AS first_row
FROM (
    SELECT pairs.*, (root.count - 1) // (127 * {{width}}) + 1 AS chunks
    FROM ({{pairs}}) AS pairs JOIN tree AS root ON root.node = pairs.parent
    WHERE pairs.parent BETWEEN {{first_root}} AND {{last_root}}
);

-- name: pair_roots
SELECT CAST(parent AS UINTEGER) AS root, max(rank) AS last_partner FROM pair_rows GROUP BY parent;

-- name: first_slots
SELECT CAST(parent AS BIGINT) * {{ranks}} + rank AS key, CAST(first_row * {{width}} AS UINTEGER) AS first_slot
FROM pair_rows;

-- name: pair_bits
WITH numbered AS NOT MATERIALIZED (
    SELECT * FROM {{baskets}} WHERE len(ranks) > 2
), held AS (
    SELECT root, any_value(last_partner) AS last_partner, list(basket) AS baskets
    FROM (SELECT basket, unnest(ranks) AS root FROM numbered)
    JOIN {{roots}} USING (root)
    GROUP BY root
), places AS (
    SELECT root, last_partner, unnest(baskets) AS basket, CAST(unnest(range(len(baskets))) AS INTEGER) AS place
    FROM held
), marked AS (
    SELECT ranks, last_partner, CAST(root AS BIGINT) * {{ranks}} AS first_key,
        CAST(place // 127 AS UINTEGER) AS word, ({{powers}})[place % 127 + 1] AS bit
    FROM numbered JOIN places USING (basket)
), partners AS (
    SELECT first_key + partner AS key, word, bit
    FROM (SELECT last_partner, first_key, word, bit, unnest(ranks) AS partner FROM marked)
    WHERE partner <= last_partner
)
SELECT first_slot + word AS slot, bit
FROM partners
JOIN {{first_slots}} USING (key);

-- name: pair_bitmaps
SELECT * EXCLUDE (row)
FROM (
    SELECT * EXCLUDE (chunks, first_row), CAST(first_row AS BIGINT) + chunk AS row
    FROM (SELECT *, CAST(unnest(range(chunks)) AS INTEGER) AS chunk FROM pair_rows)
) JOIN ({{packed}}) USING (row);
