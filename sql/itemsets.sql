-- From generators to itemsets. A generator stands for its items together with any of its optional items.

-- name: unrelated_generators
-- No set holds an item together with its own ancestor.
WITH barred AS (
    SELECT id, flatten(list(kin)) AS kin
    FROM (SELECT rowid AS id, unnest(items) AS item FROM generators) JOIN kin USING (item)
    GROUP BY id
)
SELECT items, list_filter(optional, lambda item: NOT list_contains(coalesce(kin, []), item)) AS optional, count
FROM generators LEFT JOIN barred ON barred.id = generators.rowid
WHERE NOT list_has_any(items, coalesce(kin, []));

-- name: shapes
SELECT count, len(items), len(optional), count(*) FROM generators GROUP BY ALL ORDER BY count DESC;

-- name: all_sets
-- Each bit of `chosen` stands for one optional item. A required item has no bit, so it always stays.
WITH choices AS (
    SELECT count, list_sort(items || optional) AS fullest, len(optional) AS choices,
        list_transform(fullest, lambda item: (CAST(1 AS BIGINT) << coalesce(list_position(optional, item), 0)) >> 1) AS bits
    FROM {{generators}}
    WHERE len(optional) > 0
)
SELECT list_filter(fullest, lambda item, position: chosen & bits[position] = bits[position]) AS items, count
FROM (SELECT *, unnest(range(1 << choices)) AS chosen FROM choices)
UNION ALL
SELECT list_sort(items), count FROM generators WHERE len(optional) = 0;

-- name: short_sets
-- Only a few of a generator's sets may be wanted, so they grow an item at a time.
WITH RECURSIVE grown AS (
    SELECT items, optional, count FROM generators WHERE count >= {{floor}} AND len(items) <= {{longest}}
    UNION ALL
    SELECT list_append(items, optional[position]),
        CASE WHEN len(items) + 1 < {{longest}} THEN optional[position + 1:] ELSE [] END, count
    FROM (
        SELECT *, generate_subscripts(optional, 1) AS position
        FROM grown WHERE len(optional) > 0 AND len(items) < {{longest}}
    )
)
SELECT list_sort(items) AS items, count FROM grown;

-- name: unrelated_sets
SELECT * FROM sets
WHERE rowid NOT IN (
    SELECT id FROM (SELECT rowid AS id, items, unnest(items) AS item FROM sets) JOIN kin USING (item)
    WHERE list_has_any(items, kin)
);

-- name: fullest_sets
SELECT list_sort(items || optional) AS items, count FROM generators;

-- name: unsurpassed_sets
-- If any superset of a set is here, then so is one with exactly one more item: that of the last sibling
-- which the search passed over on its way to the set. Closed sets match on the count too; maximal ones do not.
-- Sets meet by a hash that is cheap to take an item out of, and each meeting is then checked.
WITH signed AS MATERIALIZED (
    SELECT rowid AS id, items, count, list_bit_xor(list_transform(items, lambda item: hash(item))) AS signature
    FROM sets
), meetings AS MATERIALIZED (
    SELECT id, superset, dropped
    FROM (
        SELECT id AS superset, count, dropped, xor(signature, hash(dropped)) AS signature
        FROM (SELECT id, count, signature, unnest(items) AS dropped FROM signed)
    )
    JOIN signed USING ({{matched}})
)
SELECT items, count FROM signed
WHERE id NOT IN (
    SELECT meetings.id
    FROM meetings JOIN signed AS smaller USING (id) JOIN signed AS larger ON larger.id = superset
    GROUP BY meetings.id
    HAVING bool_or(list_filter(larger.items, lambda item: item <> dropped) = smaller.items)
);

-- name: ordered_sets
-- Lists of narrow numbers make short keys, which sort faster.
SELECT items, CAST(count AS BIGINT) AS count, count / {{baskets}} AS support
FROM sets
WHERE {{wanted}}
ORDER BY sets.count DESC, CAST(len(items) AS {{narrow}}), CAST(items AS {{narrow}}[])
LIMIT {{top}};
