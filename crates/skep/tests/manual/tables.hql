INSERT OVERWRITE DIRECTORY '/data/events' STORED AS PARQUET SELECT 1;
!mv data/events/000000_0 data/events/part-0.parquet;
CREATE TABLE sales PARTITIONED BY (ds) AS SELECT 1 AS amount, '2024-01-01' AS ds;
