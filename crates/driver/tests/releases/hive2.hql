-- What only Hive 2 does.
create table t (k int, s string);
insert into t values (1, 'a'), (3, 'b'), (2, 'c'), (20210102, 'd');
select year(k) from t where k > 3;
select k from (select k from t order by k desc) sorted limit 2;
create table buckets (k int, s string) clustered by (k) into 3 buckets;
insert into buckets select * from t;
select k, regexp_extract(input__file__name, '[0-9_]+$', 0) from buckets;
select weekofyear('1008-01-01'), dayofweek('1008-01-01');
create table columnar (a int, b int) partitioned by (p int) stored as parquet;
alter table columnar replace columns (a int);
