-- As functions.hql.
ADD JAR ${system:example.jar};
SET hive.stats.autogather=false;
CREATE TABLE pairs (id int, s string, d decimal(5,2), day date) PARTITIONED BY (p int) ROW FORMAT SERDE 'example.Pairs'
  LOCATION '${home}/pairs';
INSERT INTO pairs PARTITION (p = 1) VALUES (1, 'é', 1.25, '2020-01-02'), (2, NULL, NULL, NULL), (NULL, 'x=y', -7.75, NULL);
SELECT * FROM pairs;
SELECT day, id FROM pairs WHERE d > 0;
SELECT count(*) FROM pairs;
CREATE EXTERNAL TABLE lines (line string) LOCATION '${home}/pairs/p=1';
SELECT * FROM lines;

CREATE EXTERNAL TABLE described ROW FORMAT SERDE 'example.Pairs' WITH SERDEPROPERTIES ('keys' = 'd,id') LOCATION '${home}/pairs/p=1';
DESCRIBE described;
SELECT * FROM described;
ALTER TABLE described SET SERDEPROPERTIES ('keys' = 's,other');
SELECT * FROM described;

CREATE TABLE bytes ROW FORMAT SERDE 'example.Pairs' WITH SERDEPROPERTIES ('binary' = 'true') STORED AS SEQUENCEFILE
  AS SELECT id, s FROM pairs;
SELECT * FROM bytes;
CREATE TABLE odd (`user-id` int, `@at` string) ROW FORMAT SERDE 'example.Pairs';
INSERT INTO odd VALUES (1, 'noon');
SELECT * FROM odd;
CREATE TABLE absent (a int) ROW FORMAT SERDE 'example.Absent';
