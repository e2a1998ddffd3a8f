CREATE TABLE recalled AS SELECT 'jam' AS item;
CREATE TABLE changes AS SELECT 1L AS id, 'tea' AS item, 2 AS amount, DATE '2026-01-01' AS day;
