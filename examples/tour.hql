-- A tour of skep, on made-up honey harvests. Run it with `skep -f tour.hql`.
-- It works in a database of its own, skep_tour, which it drops first and leaves for you to explore.

SET hive.cli.print.header=true;

DROP DATABASE IF EXISTS skep_tour CASCADE;
CREATE DATABASE skep_tour;
USE skep_tour;

-- A table is a directory of files. This one's are text, whose fields are parsed when they are read.
CREATE TABLE hives (id INT, site STRING, forage ARRAY<STRING>)
ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' COLLECTION ITEMS TERMINATED BY '|';
INSERT INTO hives VALUES
  (1, 'orchard', array('apple', 'dandelion')), (2, 'orchard', array('apple', 'clover')),
  (3, 'meadow', array('clover', 'dandelion', 'knapweed')), (4, 'meadow', array('clover')),
  (5, 'moor', array('heather')), (6, 'moor', array('heather', 'gorse'));
dfs -cat '${hiveconf:hive.metastore.warehouse.dir}/skep_tour.db/hives/000000_0';

CREATE TABLE harvest_log (hive_id INT, taken DATE, kilograms DECIMAL(5,2));
INSERT INTO harvest_log VALUES
  (1, '2024-05-26', 11.50), (2, '2024-05-26', 9.25), (3, '2024-07-14', 14.00),
  (4, '2024-07-14', 12.75), (1, '2024-08-04', 6.00), (5, '2024-09-08', 8.50),
  (1, '2025-05-25', 13.25), (2, '2025-05-25', 10.00), (3, '2025-07-13', 16.50),
  (4, '2025-07-13', 7.25), (3, '2025-08-10', 5.00), (5, '2025-09-07', 10.75);

SELECT id, site, forage, forage[0] AS main_forage FROM hives ORDER BY id;

-- Rewrite the log as Parquet, a directory for each season. All the partitions appear together, or none does.
CREATE TABLE harvests (hive_id INT, taken DATE, kilograms DECIMAL(5,2))
PARTITIONED BY (season INT) STORED AS PARQUET;

INSERT OVERWRITE TABLE harvests PARTITION (season)
SELECT hive_id, taken, kilograms, year(taken) FROM harvest_log;

SHOW PARTITIONS harvests;
dfs -ls -R '${hiveconf:hive.metastore.warehouse.dir}/skep_tour.db/harvests';

-- Each site's yield, its rank in the season, and the change since the season before.
WITH yields AS (
  SELECT season, site, sum(kilograms) AS kilograms
  FROM harvests JOIN hives ON hives.id = harvests.hive_id
  GROUP BY season, site
)
SELECT season, site, kilograms,
       rank() OVER (PARTITION BY season ORDER BY kilograms DESC) AS place,
       kilograms - lag(kilograms) OVER (PARTITION BY site ORDER BY season) AS gain
FROM yields
ORDER BY season, place, site;

-- The hives that have never given honey.
SELECT id, site FROM hives WHERE NOT EXISTS (SELECT 1 FROM harvests WHERE hive_id = hives.id);

-- The plan, in Hive's terms. Only the partition for 2025 is read.
EXPLAIN SELECT hive_id, sum(kilograms) FROM harvests WHERE season = 2025 GROUP BY hive_id;
