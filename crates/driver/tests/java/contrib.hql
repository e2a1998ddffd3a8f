-- Hive's own examples, from hive-contrib 3.1.3. To record: HADOOP_OPTS=-Dcontrib.jar=JAR.
ADD JAR ${system:contrib.jar};
SET hive.stats.autogather=false;
CREATE TEMPORARY FUNCTION example_add AS 'org.apache.hadoop.hive.contrib.udf.example.UDFExampleAdd';
CREATE TEMPORARY FUNCTION example_sum AS 'org.apache.hadoop.hive.contrib.udf.example.UDFExampleArraySum';
CREATE TEMPORARY FUNCTION example_concat AS 'org.apache.hadoop.hive.contrib.udf.example.UDFExampleMapConcat';
CREATE TEMPORARY FUNCTION example_print AS 'org.apache.hadoop.hive.contrib.udf.example.UDFExampleStructPrint';
CREATE TEMPORARY FUNCTION example_format AS 'org.apache.hadoop.hive.contrib.udf.example.UDFExampleFormat';
CREATE TEMPORARY FUNCTION row_sequence AS 'org.apache.hadoop.hive.contrib.udf.UDFRowSequence';
CREATE TEMPORARY FUNCTION add10 AS 'org.apache.hadoop.hive.contrib.genericudf.example.GenericUDFAdd10';
CREATE TEMPORARY FUNCTION example_avg AS 'org.apache.hadoop.hive.contrib.udaf.example.UDAFExampleAvg';
CREATE TEMPORARY FUNCTION example_max AS 'org.apache.hadoop.hive.contrib.udaf.example.UDAFExampleMax';
CREATE TEMPORARY FUNCTION example_max_n AS 'org.apache.hadoop.hive.contrib.udaf.example.UDAFExampleMaxN';
CREATE TEMPORARY FUNCTION group_concat AS 'org.apache.hadoop.hive.contrib.udaf.example.UDAFExampleGroupConcat';
CREATE TEMPORARY FUNCTION count2 AS 'org.apache.hadoop.hive.contrib.udtf.example.GenericUDTFCount2';
CREATE TEMPORARY FUNCTION explode2 AS 'org.apache.hadoop.hive.contrib.udtf.example.GenericUDTFExplode2';
CREATE TABLE t (id int, k string, x double);
INSERT INTO t VALUES (1, 'a', 1.5), (2, 'b', NULL), (3, 'a', -4), (4, 'c', 9);
SELECT row_sequence(), example_add(id, 2, id), example_add(x, 0.5D), example_sum(array(x, 1D)), example_concat(map(k, k, 'z', 'y')),
  example_print(struct(id, k)), example_format('%03d %s', id, k), add10(id), add10(x) FROM t;
SELECT k, example_avg(x), example_max(id), example_max(k), example_max_n(x, 2), group_concat(k, string(id)) FROM t GROUP BY k;
SELECT count2(id) FROM t;
SELECT id, c FROM t LATERAL VIEW count2(k) v AS c;
SELECT id, a, b FROM t LATERAL VIEW explode2(array(k, 'z')) v AS a, b WHERE id < 3;
DESCRIBE FUNCTION example_add;
