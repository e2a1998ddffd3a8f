-- Recorded from Hive 3.1.3 on HBase 2.6.1. It drops what it creates.
set hivevar:by=stored by 'org.apache.hadoop.hive.hbase.HBaseStorageHandler' with serdeproperties;
set hive.stats.autogather=false;

-- A row is there if it has one of the cells that the query reads, or if the query reads none.
create table sparse (k string, a string, b int) ${by} ('hbase.columns.mapping'=':key,c:a,d:b');
insert into sparse values ('1', 'a', null), ('2', null, 2), ('3', '', 3), ('4', '\\N', 4), ('5', 'é', -5);
select * from sparse;
select k, a from sparse;
select k from sparse;
select k from sparse where a is null;
select count(*) from sparse;
select * from sparse where k = '2';
select * from sparse where k in ('1', '5', '9');
select * from sparse where k > '1' and k <= '4' and b > 2;
select * from sparse where k like '3%' or k >= '5';

-- An overwrite removes nothing, and a NULL leaves the cell as it was.
insert overwrite table sparse values ('1', null, 10), ('2', 'new', 20);
select * from sparse;
insert into sparse values ('9', null, null);
insert into sparse values (null, 'a', 1);

-- An implied key, another type, a family beside one of its columns, and no entry for an empty value.
create external table families (k int, b double, c map<string,string>, a varchar(2)) ${by}
  ('hbase.columns.mapping'='d:b, c:, c:a') tblproperties ('hbase.table.name'='sparse');
select * from families;
select * from families where k = 2;
drop table families;
select k from sparse where k = '1';

-- Each type as text and in binary.
create table typed (k int, t tinyint, s smallint, l bigint, f float, d double, o boolean, y binary, x string,
  n decimal(6,2), a date, m timestamp, v varchar(3), h char(3)) ${by}
  ('hbase.columns.mapping'=':key,c:t,c:s,c:l,c:f,c:d,c:o,c:y,c:x,t:n#s,t:a#s,t:m#s,t:v#s,t:h#s',
   'hbase.table.default.storage.type'='binary');
insert into typed select -7, -1, 258, 9007199254740993, 1.5, -0.25, true, cast('yz' as binary), 'text', 12.34,
  date '2024-02-29', timestamp '2024-02-29 01:02:03.456', 'abcd', 'a';
select * from typed;
select k, s from typed where k = -7;
create external table raw (k binary, c map<string,binary>, t map<string,string>) ${by}
  ('hbase.columns.mapping'=':key#b,c:#s:b,t:') tblproperties ('hbase.table.name'='typed');
select hex(k), hex(c['t']), hex(c['s']), hex(c['l']), hex(c['f']), hex(c['d']), hex(c['o']), hex(c['y']), hex(c['x']),
  t['n'], t['a'], t['m'], t['v'] from raw;
create external table misfit (k smallint, longer int, shorter int, spelled int) ${by}
  ('hbase.columns.mapping'=':key#b,c:l#b,c:s#b,c:x') tblproperties ('hbase.table.name'='typed');
select * from misfit;

-- A composite key, nested values, prefixes, binary entries and timestamps.
create table nested (k struct<a:string,b:int>, l array<string>, m map<string,int>, f map<string,array<int>>,
  p map<string,string>, n map<int,double>, t bigint) row format delimited collection items terminated by '~'
  ${by} ('hbase.columns.mapping'=':key,c:l,c:m,f:,c:p_.*,n:#b:b,:timestamp');
insert into nested select named_struct('a', a, 'b', b), array(a, 'q'), map('x', b), map(a, array(b, 2)),
  map('p_1', a, 'other', 'unseen'), map(b, cast(0.5 as double), -1, cast(2 as double)), 1700000000123 + b
  from (select stack(3, 'x', 1, 'x', 2, 'xy', 1) as (a, b)) v;
select * from nested;
select k, l from nested where k.a = 'x';
select k, l from nested where k.a = 'x' and k.b = 2;
select k, l from nested where k.a < 'xy';
create external table spelled (k string, l string, f map<string,string>, p map<int,string>, t timestamp) ${by}
  ('hbase.columns.mapping'=':key,c:l,f:,c:p_.*,:timestamp', 'hbase.columns.mapping.prefix.hide'='true')
  tblproperties ('hbase.table.name'='nested');
select * from spelled;

-- What is refused.
create table again (k string, a string) ${by} ('hbase.columns.mapping'='c:a') tblproperties ('hbase.table.name'='sparse');
create external table absent (k string, a string) ${by} ('hbase.columns.mapping'='c:a');
create external table lacking (k string, a string) ${by} ('hbase.columns.mapping'='z:a') tblproperties ('hbase.table.name'='sparse');
create table wide (k string, a string) ${by} ('hbase.columns.mapping'=':key,c:a,c:b');
create table flat (k string, a string) ${by} ('hbase.columns.mapping'=':key,c:');
create table placed (k string, a string) ${by} ('hbase.columns.mapping'=':key,c:a') location '${home}/placed';
truncate table sparse;
alter table sparse rename to renamed;
alter table sparse set serdeproperties ('a'='b');
load data local inpath '${home}' into table sparse;
export table sparse to '${home}/export';

drop table sparse;
drop table typed;
drop table nested;
create external table gone (k string, a string) ${by} ('hbase.columns.mapping'='c:a') tblproperties ('hbase.table.name'='sparse');
