-- The schema of views through which a limited role reads the warehouse.

-- name: view
CREATE VIEW {{name}} AS SELECT {{columns}} FROM {{table}} AS __fact WHERE {{condition}};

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

-- name: latest_seen_version
-- A member's current version may lie outside the role, so the latest one inside stands for it.
* REPLACE (arg_max({{code}}, coalesce(valid__from, TIMESTAMP '-infinity')) OVER (PARTITION BY natural__key) AS {{current}});
