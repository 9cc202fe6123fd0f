-- Periods count from 0. Segment 0 holds members who have had facts before, but have none in the period.

-- name: history
-- A period weighs 1.25 times the one before it. A segment's weight only grows, so the greatest so far
-- belongs to the member's usual segment.
WITH every_period AS (
    SELECT
        members.code AS member,
        periods.period,
        coalesce(labelled.label, 0) AS segment,
        coalesce(active.spend, 0) AS spend,
        pow(1.25, periods.period) AS weight
    FROM ({{members}}) AS members
    JOIN range({{periods}}) AS periods(period) ON periods.period >= members.first_period
    LEFT JOIN {{active}} AS active ON active.member = members.code AND active.period = periods.period
    LEFT JOIN labelled ON labelled.code = active.code
),
weighed AS (
    SELECT *, sum(weight) OVER (PARTITION BY member, segment ORDER BY period) AS segment_weight
    FROM every_period
)
SELECT
    member,
    period,
    segment,
    spend,
    arg_max(segment, segment_weight) OVER so_far AS usual,
    sum(spend * weight) OVER so_far / sum(weight) OVER so_far AS usual_spend,
    lead(segment) OVER so_far AS next_segment,
    lead(spend) OVER so_far AS next_spend
FROM weighed
WINDOW so_far AS (PARTITION BY member ORDER BY period);

-- name: members
SELECT code, min(period) - {{first}} AS first_period FROM ({{cells}})
WHERE code IN (SELECT code FROM {{known}})
GROUP BY code;

-- name: moves
SELECT period, segment, usual, next_segment, count(*) AS members, sum(next_spend) AS spend
FROM history
WHERE next_segment IS NOT NULL
GROUP BY ALL
ORDER BY ALL;

-- name: own_weight
-- By least squares, how far a member's own usual spend should pull the spend of members like it.
SELECT sum((next_spend - like_spend) * (usual_spend - like_spend)) / nullif(sum(pow(usual_spend - like_spend, 2)), 0)
FROM history JOIN outlooks USING (segment, usual)
WHERE period < $before;

-- name: predictions
SELECT
    history.*,
    likely,
    probability,
    coalesce(like_spend + {{own_weight}} * (usual_spend - like_spend), usual_spend) AS expected_spend
FROM history JOIN outlooks USING (segment, usual)
WHERE period = {{period}};

-- name: backtest
SELECT
    count(*),
    avg(CAST(likely = next_segment AS DOUBLE)),
    avg(CAST(segment = next_segment AS DOUBLE)),
    avg(CAST({{commonest}} = next_segment AS DOUBLE)),
    avg(abs(expected_spend - next_spend)),
    avg(abs(spend - next_spend)),
    sqrt(avg(pow(expected_spend - next_spend, 2))),
    sqrt(avg(pow(spend - next_spend, 2)))
FROM ({{predictions}});

-- name: answer
SELECT
    member AS code,
    segment AS cluster,
    likely AS next_cluster,
    probability,
    round(spend, 6) AS spend,
    round(expected_spend, 2) AS next_spend
FROM ({{predictions}});
