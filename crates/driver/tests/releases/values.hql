-- The order of NULL, decimals, conversions and comparisons.
create table g (k int, s string, m decimal(10,2));
insert into g values (1, 'a', 1.5), (null, 'b', 2), (2, null, null), (1, 'c', 3);
select k from g order by k;
select k from g order by k desc;
select k from g order by k limit 1;
select s, rank() over (order by k), first_value(s) over (order by k desc, s) from g;
select struct(k, s) as r from g order by r;
select avg(m), var_samp(k), stddev_samp(k) from g where s = 'a';
select k, avg(m) from g group by k;

create table t (i int, b bigint, d double, m decimal(10,3), s string, c char(5), dt date, o boolean);
insert into t values (7, 5, 5, 1.5, '7', 'ab', '2021-01-02', true);
select cast(m as string), cast(m as varchar(10)), concat(m * 2, ''), coalesce(m, s), lpad(m, 6, '*') from t;
select trunc(m, 1), trunc(m) from t;
select 1.5 * 2, cast(1 as decimal(5,2)), 1.0 / 4, round(125.315, 4), case when true then 123 else 2.02 end;
select * from (select cast(1 as decimal(5,2)) as one from t) constants;
create table declared as select cast(1 as decimal(5,2)) as one from t;
select * from declared;
select concat(o, '') from t;
select acos(i), asin(i) from t;
select mask_hash(s) from t;

create table words (s string);
insert into words values ('false'), ('off'), ('no'), ('0'), (''), (' 1 '), ('1');
select s, cast(s as boolean), cast(s as int) from words;

select b = '5', b > '4' from t;
select b = d from t;
select m = s, m = '1.5' from t;
select i = 'x', not (d = ''), i <> 'x' from t;
select s in (7.0D, 8.0D), i in ('07', '08'), dt in ('2021-1-2', '2021-1-3') from t;
select c in ('ab ', 'x') from t;
select k, k not in ('', '1'), k in ('x', 'y') from g;
select x.i from t x join t y on x.b + 2 = y.s;
select x.i from t x join t y on x.m + 5.5 = y.s;
select count(*) from t x, g y;
