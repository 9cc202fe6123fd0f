-- The schema of views through which a limited role reads the warehouse.

-- name: view
CREATE OR REPLACE VIEW {{name}} AS SELECT {{columns}} FROM {{table}} AS __fact WHERE {{condition}};

-- name: keys_of_members
{{key}} IN (SELECT {{own_key}} FROM {{dimension}} AS {{role}} WHERE {{condition}});

-- name: extent
SELECT count(*), min({{day}}), max({{day}}) FROM {{table}};

-- name: marks
-- A bit for each of a table's keys or codes, set where `used` holds it. It is small enough to remember.
SELECT CAST(bitstring_agg(n, 0, {{highest}}) AS VARCHAR) FROM ({{used}}) AS used (n);

-- name: marked
CREATE TABLE {{name}} AS
SELECT CAST(range AS INTEGER) AS n FROM range({{count}}) WHERE get_bit(CAST($marks AS BIT), CAST(range AS INTEGER)) = 1;

-- name: names_in_source
-- Among rows of one date, the warehouse's own choice stands if the role sees it.
SELECT {{code}} AS code, arg_max(nullif({{seen}}, ''), ({{date}}, {{seen}} = {{name}}, {{key}})) AS name
FROM {{dimension}} GROUP BY ALL;

-- name: renamed
CREATE TABLE {{name}} AS
SELECT CAST(unnest($codes) AS INTEGER) AS renamed__code, CAST(unnest($names) AS VARCHAR) AS renamed__name;

-- name: with_own_name
(
    SELECT member.* REPLACE (coalesce(renamed__name, {{name}}) AS {{name}})
    FROM {{table}} AS member LEFT JOIN {{renamed}} ON renamed__code = {{code}}
);

-- name: latest_seen_version
-- A member's current version may lie outside the role, so the latest one inside stands for it.
* REPLACE (arg_max({{code}}, coalesce(valid__from, TIMESTAMP '-infinity')) OVER (PARTITION BY natural__key) AS {{current}});
