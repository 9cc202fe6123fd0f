-- Sequences of purchases. `ends` holds the moments at which a customer completes each longest sequence.

-- name: events
SELECT DISTINCT customer, item, CAST(day - DATE '0001-01-01' AS BIGINT) * {{day}} + second AS moment
FROM ({{occurrences}})
WHERE customer IS NOT NULL AND day IS NOT NULL;

-- name: first_steps
SELECT CAST(item AS BIGINT) AS node, [item] AS sequence, count(DISTINCT customer) AS count,
    CAST(NULL AS DOUBLE) AS confidence, CAST(NULL AS DOUBLE) AS days, CAST('inf' AS DOUBLE) AS evidence
FROM events
GROUP BY item
HAVING count >= {{floor}};

-- name: first_ends
SELECT CAST(item AS BIGINT) AS node, customer, moment FROM events;

-- name: earliest_ends
-- Without a window, whatever follows any end also follows the first.
SELECT node, customer, min(moment) AS moment FROM ({{ends}}) GROUP BY node, customer;

-- name: later_at_all
SELECT customer, 0 AS bucket, item, max(moment) AS moment FROM events GROUP BY customer, item;

-- name: later_in_window
-- Time is cut into buckets as wide as the window. An event can follow one in its own bucket or the one before.
SELECT customer, moment // {{window}} - back AS bucket, item, moment FROM events, (VALUES (0), (1)) AS backs(back);

-- name: meetings
SELECT coalesce(sum(ending * following), 0)
FROM (SELECT customer, {{bucket}} AS bucket, count(*) AS ending FROM ends GROUP BY ALL)
JOIN (SELECT customer, bucket, count(*) AS following FROM later GROUP BY ALL) USING (customer, bucket);

-- name: followers
SELECT ends.node AS parent, later.item, ends.customer, ends.moment AS before, later.moment
FROM (SELECT *, {{bucket}} AS bucket FROM {{ends}}) AS ends
JOIN later USING (customer, bucket)
WHERE later.moment > ends.moment AND later.moment - ends.moment <= {{window}};

-- name: counted
SELECT parent, item, count({{distinct}} customer) AS count FROM ({{followers}}) GROUP BY parent, item;

-- name: all_steps
SELECT parent AS previous, item, CAST(0 AS DOUBLE) AS evidence FROM counted WHERE count >= {{floor}};

-- name: steps_standing_out
-- Regular customers buy everything after everything. If order did not matter, b would follow a as often
-- as a follows b, so this is a sign test against the reverse.
SELECT step.parent AS previous, step.item,
    (step.count - coalesce(reverse.count, 0)) / sqrt(step.count + coalesce(reverse.count, 0)) AS evidence
FROM counted AS step
LEFT JOIN counted AS reverse ON reverse.parent = step.item AND reverse.item = step.parent
WHERE evidence >= {{critical}} AND step.count >= {{ratio}} * coalesce(reverse.count, 0);

-- name: grown
SELECT {{next_node}} - 1 + row_number() OVER () AS node, parent, counted.item,
    list_append(sequence, counted.item) AS sequence, counted.count, counted.count / found.count AS confidence,
    least(found.evidence, steps.evidence, sqrt(counted.count)) AS evidence
FROM counted
JOIN found ON found.node = counted.parent
JOIN steps ON steps.previous = sequence[-1] AND steps.item = counted.item
WHERE counted.count >= {{floor}};

-- name: reached
-- Each time that a customer completes a grown sequence, and when they first stood one step short of it.
SELECT node, customer, events.moment, min(before) AS before
FROM (
    SELECT DISTINCT grown.node, item, customer, before FROM ({{followers}}) JOIN {{grown}} AS grown USING (parent, item)
) JOIN events USING (customer, item)
WHERE events.moment > before AND events.moment - before <= {{window}}
GROUP BY ALL;

-- name: timed
SELECT node, sequence, count, confidence, days, evidence
FROM grown JOIN (
    SELECT node, median(gap) / {{day}} AS days
    FROM (SELECT node, arg_min(moment - before, moment) AS gap FROM reached GROUP BY node, customer)
    GROUP BY node
) USING (node);

-- name: ordered
SELECT sequence, count, count / {{customers}} AS support, confidence, days
FROM found
WHERE len(sequence) > 1
ORDER BY {{order}} DESC, count DESC, len(sequence), sequence
LIMIT {{top}};
