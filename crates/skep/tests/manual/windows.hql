CREATE TABLE harvests AS SELECT 1 AS hive, DATE '2026-01-01' AS day, 2.5 AS kilos;
