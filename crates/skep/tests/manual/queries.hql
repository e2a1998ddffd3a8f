CREATE TABLE clicks AS SELECT 1 AS user_id, 1 AS ts, 'home' AS page;
CREATE TABLE events AS SELECT 1 AS id, 'spam' AS label;
CREATE TABLE train LIKE events;
CREATE TABLE test LIKE events;
