-- Members through periods. Periods count from 0, and those before the ones that are read are below 0.

-- name: seen
SELECT code, period - {{first}} AS period FROM ({{cells}}) WHERE code IN (SELECT code FROM {{known}});

-- name: first_periods
SELECT code, min(period) AS first_period FROM seen GROUP BY code ORDER BY code;

-- name: in_period
SELECT CAST(code AS BIGINT) * {{periods}} + {{period}} AS code, code AS member, {{period}} AS period,
    hash(identity, {{period}}) AS identity, {{values}}, coalesce({{spend}}, 0) AS spend
FROM {{rows}};

-- name: labelled_periods
SELECT member, period, label, spend FROM {{active}} JOIN labelled USING (code);

-- name: answer
SELECT code, CAST(cluster AS INTEGER) AS cluster, CAST(next_cluster AS INTEGER) AS next_cluster, probability,
    round(spend, 6) AS spend, round(next_spend, 2) AS next_spend
FROM outlooks;
