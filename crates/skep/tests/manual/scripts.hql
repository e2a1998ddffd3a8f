CREATE TABLE clicks AS SELECT 1 AS user_id, 1 AS ts;
!touch sessions.py;
