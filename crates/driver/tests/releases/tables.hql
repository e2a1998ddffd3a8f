-- What CREATE TABLE makes, and how files are written, read and deleted.
create table source (k int, s string, m decimal(10,3), bytes binary);
insert into source values (1, 'a', 1.5, 'a'), (2, 'b', 2, 'ab'), (3, 'c', 2.25, 'abc'), (4, 'd', null, 'a');
select s from source tablesample (bucket 2 out of 3 on s);
select k from source tablesample (bucket 1 out of 2 on k);
show tblproperties source ('bucketing_version');
create table alike like source;
show tblproperties alike ('bucketing_version');
create external table as_text (k int, s string, m string, bytes string) location '${home}/warehouse/source';
select bytes from as_text;

create table written (a int, b string) stored as orc;
insert into written values (1, 'x');
create external table reordered (b string, a int) stored as orc location '${home}/warehouse/written';
select * from reordered;
alter table written change a renamed int;
select * from written;

create table parts (k int) partitioned by (m decimal(5,2));
insert into parts partition (m) select k, m from source where k < 3;
set hive.exec.dynamic.partition.mode=nonstrict;
insert overwrite table parts partition (m) select k, m from source where k < 3;
show partitions parts;
describe parts;

create table changed (m decimal(10,3)) partitioned by (p int);
insert into changed partition (p = 1) select m from source;
alter table changed change m m string;
select m from changed;

create external table purged (a int) partitioned by (p int) tblproperties ('external.table.purge' = 'true');
insert into purged partition (p = 1) values (1);
alter table purged drop partition (p = 1);
alter table purged add partition (p = 1);
select * from purged;
truncate table purged;
drop table purged;
create external table purged (a int) location '${home}/warehouse/purged/p=1';
select * from purged;
create external table selected as select 1 as a;

show tables like 'a%';
show tables like 'as_tex_';
show columns in source;
show tblproperties purged ('EXTERNAL');
describe database default;
