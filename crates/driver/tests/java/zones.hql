-- As functions.hql, for the type that Hive 2 lacks.
ADD JAR ${system:example.jar};
CREATE TEMPORARY FUNCTION spell AS 'example.Generic$Spell';
CREATE TEMPORARY FUNCTION echo AS 'example.Generic$Echo';
CREATE TABLE t (ts timestamp);
INSERT INTO t VALUES ('2021-03-04 05:06:07.123456789'), ('1969-12-31 23:59:59'), (NULL);
SELECT spell(cast(ts AS timestamp with local time zone)), echo(cast(ts AS timestamp with local time zone)) FROM t;
