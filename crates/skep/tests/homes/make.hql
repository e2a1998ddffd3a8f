-- One of each thing that a home stores.
CREATE DATABASE shop COMMENT 'a shop' WITH DBPROPERTIES ('owner' = 'sales');
USE shop;
CREATE TABLE items (id int NOT NULL, name string DEFAULT 'none' COMMENT 'é', tags map<string,array<int>>,
  PRIMARY KEY (id) DISABLE RELY) ROW FORMAT DELIMITED FIELDS TERMINATED BY '|';
INSERT INTO items SELECT stack(2, 1, 'tea', map('a', array(1, 2)), 2, 'jam', map('b', array(3)));
CREATE TABLE sales (item int, price decimal(6,2), at timestamp, FOREIGN KEY (item) REFERENCES items (id) DISABLE)
  PARTITIONED BY (day date) CLUSTERED BY (item) INTO 2 BUCKETS STORED AS PARQUET;
INSERT INTO sales VALUES (1, 2.50, '2026-01-01 10:00:00.123456789', '2026-01-01'), (2, 4.00, NULL, '2026-01-02');
ALTER TABLE sales ADD COLUMNS (note string);
CREATE TABLE notes STORED AS AVRO AS SELECT id, name FROM items;
INSERT OVERWRITE TABLE notes SELECT id + 10, name FROM items;
CREATE TRANSACTIONAL TABLE stock (item int, amount int) STORED AS ORC;
INSERT INTO stock VALUES (1, 10), (2, 20), (3, 30);
UPDATE stock SET amount = 11 WHERE item = 1;
ALTER TABLE stock COMPACT 'major' AND WAIT;
DELETE FROM stock WHERE item = 3;
CREATE VIEW dear AS SELECT name, price FROM sales JOIN items ON item = id WHERE price > 3;
CREATE MATERIALIZED VIEW totals AS SELECT item, sum(amount) AS total FROM stock GROUP BY item;
CREATE INDEX by_name ON TABLE items (name) AS 'BITMAP' WITH DEFERRED REBUILD;
ALTER INDEX by_name ON items REBUILD;
CREATE FUNCTION shout AS 'org.apache.hadoop.hive.ql.udf.generic.GenericUDFUpper';
CREATE ROLE clerks;
GRANT SELECT (name) ON TABLE items TO ROLE clerks;
CREATE TABLE dropped AS SELECT 1 AS n;
DROP TABLE dropped;
