CREATE DATABASE shop COMMENT 'The web shop';
USE shop;

CREATE TABLE customers (id INT COMMENT 'The customer''s number', name STRING, country STRING) COMMENT 'Who buys' STORED AS ORC;
INSERT INTO customers
SELECT n, concat('customer ', n), array('Chile', 'Japan', 'Kenya', 'Norway')[n % 4] FROM default.numbers WHERE n < 200;

CREATE TABLE orders (id BIGINT, customer INT, total DECIMAL(10, 2), paid BOOLEAN)
PARTITIONED BY (day DATE) STORED AS PARQUET TBLPROPERTIES ('team' = 'sales', 'api.password' = 'hunter2');
INSERT INTO orders
SELECT n, n % 200, n % 97 + n % 200 % 4 * 9 + n % 7 * 4.25, n % 10 > 0, date_add('2026-03-01', n % 7)
FROM default.numbers WHERE n < 7000;

CREATE VIEW unpaid AS SELECT id, total FROM orders WHERE NOT paid;

CREATE TABLE odd (`<img src=x>` STRING COMMENT '<script>1</script>') PARTITIONED BY (part STRING) STORED AS ORC;
INSERT INTO odd VALUES ('<b>bold</b>', concat('it\'s a/b $', '{hiveconf:hive.default.fileformat}'));
