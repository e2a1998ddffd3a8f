CREATE TABLE sales (day string, shop string, price int);
INSERT INTO sales VALUES ('2026-01-02', 'north', 3);
CREATE TABLE arrivals AS SELECT * FROM sales;
