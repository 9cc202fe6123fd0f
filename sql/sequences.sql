-- Sequences of purchases. `ends` holds the moments at which a customer completes each longest sequence.

-- name: events
-- A basket is one visit, at its first line's moment, even where the clock moved on while it was rung up.
WITH visits AS (
    SELECT customer, basket, min(CAST(day - DATE '0001-01-01' AS BIGINT) * {{day}} + second) AS moment
    FROM ({{held}})
    GROUP BY customer, basket
)
SELECT DISTINCT customer, item, moment
FROM ({{occurrences}}) JOIN visits USING (customer, basket)
WHERE day IS NOT NULL;

-- name: first_steps
SELECT CAST(item AS BIGINT) AS node, [item] AS sequence, count(DISTINCT customer) AS count,
    CAST(NULL AS DOUBLE) AS confidence, CAST('inf' AS DOUBLE) AS evidence
FROM events
GROUP BY item
HAVING count >= {{floor}};

-- name: useful_events
-- Those of frequent items, among customers who came more than once.
WITH frequent AS (FROM events WHERE item IN (SELECT node FROM found))
FROM frequent
WHERE customer IN (SELECT customer FROM frequent GROUP BY customer HAVING min(moment) < max(moment));

-- name: ends_at_all
-- Without a window, whatever follows any end also follows the first.
SELECT CAST(item AS BIGINT) AS node, customer, list_min(moments) AS moment FROM later;

-- name: ends_in_window
SELECT CAST(item AS BIGINT) AS node, customer, moment FROM events;

-- name: later_at_all
SELECT customer, 0 AS bucket, item, max(moment) AS moment, list(moment) AS moments
FROM events GROUP BY customer, item;

-- name: later_in_window
-- Time is cut into buckets as wide as the window. An event can follow one in its own bucket or the one before.
SELECT customer, moment // {{window}} - back AS bucket, item, moment FROM events, (VALUES (0), (1)) AS backs(back);

-- name: meetings
SELECT coalesce(sum(ending * following), 0)
FROM (SELECT customer, {{bucket}} AS bucket, count(*) AS ending FROM ends GROUP BY ALL)
JOIN (SELECT customer, bucket, count(*) AS following FROM later GROUP BY ALL) USING (customer, bucket);

-- name: followers
SELECT ends.node AS parent, ends.moment AS before, later.*
FROM (SELECT *, {{bucket}} AS bucket FROM {{ends}}) AS ends
JOIN later USING (customer, bucket)
WHERE later.moment > ends.moment AND later.moment - ends.moment <= {{window}};

-- name: counted
SELECT parent, item, count({{distinct}} customer) AS count FROM ({{followers}}) GROUP BY parent, item;

-- name: all_steps
SELECT parent AS previous, item, CAST(0 AS DOUBLE) AS evidence FROM counted WHERE count >= {{floor}};

-- name: steps_standing_out
-- Regular customers buy everything after everything, so a step is set against its reverse, in a sign test.
-- Everything also comes before Christmas goods, so the test expects as much lead as the items' dates give.
WITH lopsided AS (
    SELECT step.parent AS previous, step.item, step.count AS forth, coalesce(reverse.count, 0) AS back
    FROM counted AS step
    LEFT JOIN counted AS reverse ON reverse.parent = step.item AND reverse.item = step.parent
    WHERE forth - back >= {{critical}} * sqrt(forth + back)
), span AS (
    SELECT min(moment) AS start, (max(moment) - min(moment)) // {{periods}} + 1 AS width FROM events
), sold AS (
    SELECT item, (moment - start) // width AS period, count(*) AS sold FROM events, span GROUP BY ALL
), running AS (
    SELECT item, period, coalesce(sold, 0) AS sold,
        sum(coalesce(sold, 0)) OVER (PARTITION BY item ORDER BY period) AS so_far
    FROM (SELECT DISTINCT unnest([previous, item]) AS item FROM lopsided)
    CROSS JOIN range({{periods}}) AS periods(period)
    LEFT JOIN sold USING (item, period)
), calendars AS (
    -- For each period, an item's sales in it, and its sales within the window after it.
    SELECT here.item, list(CAST(here.sold AS DOUBLE) ORDER BY here.period) AS during,
        list(CAST(ahead.so_far - here.so_far AS DOUBLE) + here.sold / 2 ORDER BY here.period) AS after
    FROM running AS here CROSS JOIN span
    JOIN running AS ahead
        ON ahead.item = here.item AND ahead.period = least(here.period + {{window}} // width + 1, {{periods}} - 1)
    GROUP BY here.item
), expected AS (
    SELECT lopsided.*,
        greatest(1, (list_dot_product(a.during, b.after) + 1) / (list_dot_product(b.during, a.after) + 1)) AS odds
    FROM lopsided JOIN calendars AS a ON a.item = previous JOIN calendars AS b ON b.item = lopsided.item
)
SELECT previous, item, (forth - odds * back) / sqrt(odds * (forth + back)) AS evidence
FROM expected
WHERE evidence >= {{critical}} AND forth >= {{ratio}} * odds * back;

-- name: grown
SELECT {{next_node}} - 1 + row_number() OVER () AS node, parent, counted.item,
    list_append(sequence, counted.item) AS sequence, counted.count, counted.count / found.count AS confidence,
    least(found.evidence, steps.evidence, sqrt(counted.count)) AS evidence
FROM counted
JOIN found ON found.node = counted.parent
JOIN steps ON steps.previous = sequence[-1] AND steps.item = counted.item
WHERE counted.count >= {{floor}};

-- name: reached_at_all
-- When each customer first completes a grown sequence, and when they stood one step short of it.
SELECT node, customer, list_min(list_filter(moments, lambda each: each > before)) AS moment, before
FROM ({{followers}}) JOIN {{grown}} USING (parent, item);

-- name: reached_in_window
SELECT node, customer, moment, min(before) AS before
FROM ({{followers}}) JOIN {{grown}} USING (parent, item)
GROUP BY node, customer, moment;

-- name: gaps
-- The median wait between two items, at each customer's first buying them in that order.
SELECT parent AS previous, item, days
FROM grown JOIN (
    SELECT node, median(gap) / {{day}} AS days
    FROM (SELECT node, arg_min(moment - before, moment) AS gap FROM ends GROUP BY node, customer)
    GROUP BY node
) USING (node);

-- name: longer
SELECT node, sequence, count, confidence, evidence FROM grown;

-- name: ordered
SELECT sequence, count, count / {{customers}} AS support, confidence, days
FROM found JOIN gaps ON gaps.previous = sequence[-2] AND gaps.item = sequence[-1]
ORDER BY {{order}} DESC, count DESC, len(sequence), sequence
LIMIT {{top}};
