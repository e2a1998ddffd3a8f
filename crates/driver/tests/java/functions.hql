-- The classes in crates/jvm/tests/example. To record, give Hive their jar: HADOOP_OPTS=-Dexample.jar=JAR.
ADD JAR ${system:example.jar};
SET hive.stats.autogather=false;
CREATE TEMPORARY FUNCTION shout AS 'example.Plain$Shout';
CREATE TEMPORARY FUNCTION overloaded AS 'example.Plain$Overloaded';
CREATE TEMPORARY FUNCTION next_number AS 'example.Plain$Sequence';
CREATE TEMPORARY FUNCTION old_rank AS 'example.Plain$Rank';
CREATE TEMPORARY FUNCTION spell AS 'example.Generic$Spell';
CREATE TEMPORARY FUNCTION echo AS 'example.Generic$Echo';
CREATE TEMPORARY FUNCTION greet AS 'example.Generic$Greet';
CREATE TEMPORARY FUNCTION of_session AS 'example.Generic$OfSession';
CREATE TEMPORARY FUNCTION joined AS 'example.Aggregates$Joined';
CREATE TEMPORARY FUNCTION mean AS 'example.Aggregates$Mean';
CREATE TEMPORARY FUNCTION rows_of AS 'example.Repeat';
CREATE TEMPORARY FUNCTION absent AS 'example.Absent';
CREATE TEMPORARY FUNCTION no_function AS 'java.lang.String';
CREATE FUNCTION lasting AS 'example.Plain$Shout' USING JAR '${system:example.jar}';
DESCRIBE FUNCTION shout;
DESCRIBE FUNCTION EXTENDED shout;
DESCRIBE FUNCTION EXTENDED echo;
DESCRIBE FUNCTION lasting;

CREATE TABLE t (id int, k string, s string, n int, d decimal(12,3), ts timestamp);
INSERT INTO t VALUES (1, 'a', 'héllo', 2, 1.5, '2021-03-04 05:06:07.123456789'),
  (2, 'a', 'a string of over twelve bytes', 0, -123456789.001, '1969-12-31 23:59:59.5'),
  (3, 'b', NULL, NULL, NULL, NULL), (4, 'b', '', 3, 0, '2000-02-29 00:00:00'), (5, 'b', 'héllo', 3, 7, '1900-01-01 12:00:00');

SELECT id, shout(s), lasting(k), default.lasting('constant'), shout(n), next_number() FROM t;
SELECT id, overloaded(), overloaded(n), overloaded(tinyint(n)), overloaded(float(n)), overloaded(s), overloaded(id, 7L) FROM t;
SELECT id, overloaded(k, s, 'x', k), overloaded(split(s, ' ')) FROM t;
SELECT overloaded(map(1, 2));
SELECT id FROM t WHERE shout(s) = 'HÉLLO!' AND overloaded(id, id) > 1;
SET hive.remove.orderby.in.subquery=false;
SELECT id, old_rank(k) FROM (SELECT id, k FROM t DISTRIBUTE BY k SORT BY k, id DESC) sorted;

CREATE VIEW typed AS SELECT id, n > 2 AS flag, tinyint(-n) AS tiny, smallint(n * 1000) AS small, n * 10000000000 AS big,
  float(n / 4) AS single, n / 3 AS wide, d, s, cast(s AS char(7)) AS fixed, cast(s AS varchar(4)) AS bounded, binary(s) AS bytes,
  to_date(ts) AS day, ts, timestamp(to_date(ts)) - timestamp '2000-01-01 00:00:00.25' AS span, array(s, NULL, k) AS list,
  map(k, array(d), 'z', NULL) AS entries, if(n IS NULL, NULL, named_struct('n', n, 'times', array(ts), 'inner', struct(k))) AS record,
  create_union(id % 2, n, array(s)) AS either FROM t;
SELECT id, spell(flag, tiny, small, big, single, wide, d, s, fixed, bounded, bytes, day, ts, span) FROM typed;
SELECT id, spell(list, entries, record, either) FROM typed;
SELECT id, echo(flag), echo(tiny), echo(small), echo(big), echo(single), echo(wide), echo(d), echo(s), echo(fixed), echo(bounded),
  string(echo(bytes)), echo(day), echo(ts), echo(span) FROM typed;
SELECT id, echo(list), echo(entries), echo(record) FROM typed;
SELECT spell(id, 1, 'a', 1.50, NULL, date '2020-01-02', interval '1-2' year to month, array(1, 2), map('a', true)) FROM t WHERE id < 2;
SELECT echo(if(id = 1, interval '-1-2' year to month, NULL)), echo(12345678901234567890123456789012345.678 + id) FROM t;
SELECT echo(1, 2);

SET example.greeting=hello;
SELECT of_session('example.greeting');
SELECT max(greet(k)) FROM t;

SELECT k, joined(s, '+'), joined(n), mean(n), count(*) FROM t GROUP BY k;
SELECT joined(id, '-'), mean(d), joined('x') FROM t;
SELECT joined(s), mean(n) FROM t WHERE id > 9;
SELECT k, joined(DISTINCT n), mean(DISTINCT n) FROM t GROUP BY k;
SELECT k, n, joined(id) FROM t GROUP BY k, n WITH ROLLUP HAVING mean(id) > 1;
SELECT id, joined(n, '/') OVER (PARTITION BY k ORDER BY id), joined(id) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING),
  mean(n) OVER (PARTITION BY k) FROM t;

SELECT rows_of(n, true) FROM t;
SELECT rows_of(2, false) AS (a, b);
SELECT id, kind, number FROM t LATERAL VIEW rows_of(n, true) r;
SELECT id, r.y FROM t LATERAL VIEW OUTER rows_of(n, false) r AS x, y WHERE id < 4 AND (y IS NULL OR y > 0);
SELECT id, count(*), sum(number) FROM t LATERAL VIEW rows_of(n * 20000, false) r GROUP BY id;

SELECT id, reflect('java.lang.Integer', 'reverse', id), java_method('java.util.regex.Pattern', 'quote', k), reflect2(k, 'codePointAt', 0),
  reflect('java.lang.Math', if(id = 1, 'floor', 'ceil'), 1.5D) FROM t WHERE id < 2;
