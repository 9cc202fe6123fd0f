-- The same rules in each part of the baskets, a part being a member of some level.

-- name: part_sizes
SELECT part AS code, count(*) AS lines FROM ({{baskets}}) GROUP BY part;

-- name: parts
SELECT code, label AS member, lines AS baskets, row_number() OVER (ORDER BY {{order}}) AS place FROM ({{members}});

-- name: coded_rules
WITH codes AS (SELECT list(concat(layer, ' ', code) ORDER BY item) AS codes FROM items)
SELECT list_sort(list_transform(antecedent, lambda item: codes[item + 1])) AS antecedent,
    list_sort(list_transform(consequent, lambda item: codes[item + 1])) AS consequent
FROM rules, codes;

-- name: compared
WITH numbered AS (SELECT *, row_number() OVER () AS rule FROM (SELECT DISTINCT * FROM gathered)),
coded AS (
    SELECT rule, true AS on_left, unnest(antecedent) AS key FROM numbered
    UNION ALL
    SELECT rule, false, unnest(consequent) FROM numbered
), renumbered AS (
    SELECT rule, list(item ORDER BY item) FILTER (on_left) AS antecedent,
        list(item ORDER BY item) FILTER (NOT on_left) AS consequent, list(item ORDER BY item) AS items
    FROM coded JOIN items ON key = concat(layer, ' ', code)
    GROUP BY rule
)
SELECT * FROM renumbered
QUALIFY {{both_directions}} OR row_number() OVER (PARTITION BY items ORDER BY antecedent) = 1;

-- name: sides
SELECT unnest([antecedent, consequent, items]) AS items FROM compared;

-- name: part_counts
SELECT items, code, count
FROM (SELECT node, basket.part AS code, count(*) AS count FROM ({{holders}}) GROUP BY ALL) JOIN prefixes USING (node);

-- name: comparison
-- A member is set against the others, or a period against the earlier ones. The rule's confidence must differ,
-- and so must its odds ratio (Woolf), which does not move just because an item sells better. Where a side
-- was not sold at all there is no odds ratio, and the rule's support is tested instead.
WITH cells AS (
    SELECT rule, antecedent, consequent, member, place, baskets, coalesce(whole.count, 0) AS count,
        coalesce(left_side.count, 0) AS with_left, coalesce(right_side.count, 0) AS with_right
    FROM compared CROSS JOIN parts
    LEFT JOIN part_counts AS whole ON whole.items = compared.items AND whole.code = parts.code
    LEFT JOIN part_counts AS left_side ON left_side.items = antecedent AND left_side.code = parts.code
    LEFT JOIN part_counts AS right_side ON right_side.items = consequent AND right_side.code = parts.code
), beside AS (
    SELECT *, sum(baskets) OVER others - baskets AS other_baskets, sum(count) OVER others - count AS other_count,
        sum(with_left) OVER others - with_left AS other_left, sum(with_right) OVER others - with_right AS other_right
    FROM cells WINDOW others AS (PARTITION BY rule ORDER BY place ROWS BETWEEN {{others}})
), changes AS (
    -- Shares are compared by their arcsines, which keeps a basket or two from looking like a change.
    SELECT *, CAST([
            count, baskets - with_left - with_right + count, other_left - other_count, other_right - other_count,
            with_left - count, with_right - count, other_count, other_baskets - other_left - other_right + other_count
        ] AS DOUBLE[]) AS crossed,
        list_sum(list_transform(crossed, lambda cell, i: CASE WHEN i <= 4 THEN 1 ELSE -1 END * ln(cell + 0.5)))
            / sqrt(list_sum(list_transform(crossed, lambda cell: 1 / (cell + 0.5)))) AS in_odds,
        2 * (asin(sqrt(count / nullif(with_left, 0))) - asin(sqrt(other_count / nullif(other_left, 0))))
            / sqrt(1 / with_left + 1 / other_left) AS in_confidence,
        2 * (asin(sqrt(count / baskets)) - asin(sqrt(other_count / nullif(other_baskets, 0))))
            / sqrt(1 / baskets + 1 / other_baskets) AS in_support
    FROM beside
), tested AS (
    SELECT *, CASE
        WHEN least(with_left, with_right, other_left, other_right) = 0 THEN coalesce(in_support, 0)
        WHEN sign(in_odds) = sign(in_confidence) THEN sign(in_odds) * least(abs(in_odds), abs(in_confidence))
        ELSE 0
    END AS z
    FROM changes
), chosen AS (
    SELECT rule, round(max(abs(z)), 9) AS largest
    FROM tested GROUP BY rule, antecedent, consequent
    ORDER BY largest DESC, antecedent, consequent
    LIMIT {{top}}
)
SELECT antecedent, consequent, member, count, count / baskets AS support, count / nullif(with_left, 0) AS confidence,
    confidence * baskets / nullif(with_right, 0) AS lift,
    CASE WHEN z >= {{critical}} THEN {{up}} WHEN z <= -{{critical}} THEN {{down}} END AS contrast
FROM tested JOIN chosen USING (rule)
ORDER BY largest DESC, antecedent, consequent, place;
