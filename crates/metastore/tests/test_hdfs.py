"""Real Hive and skep on one metastore and one HDFS."""

from estate import WithFolder, hdfs, hive_command_line, metastore, skep, uri

MAKE = """
    create database {0}; use {0};
    create table orders (id int, item string, price decimal(8, 2)) partitioned by (day string)
        clustered by (id) sorted by (id) into 4 buckets stored as orc;
    insert into orders select pos, concat('item', pos % 7), pos * 1.25, concat('2024-01-0', pos % 3)
        from (select posexplode(split(space(299), ' '))) v;
    create table items (item string, tags array<string>) partitioned by (shop int) clustered by (item) into 2 buckets;
    insert into items partition (shop = 1) select 'item1', array('a', 'b') union all select 'item2', array('c');
    create view tagged (id, `the tag`, total) as
        with dear as (select * from orders where price > 100),
            each_tag as (select item, tag from items lateral view explode(tags) e as tag)
        select d.id, tag, sum(price) over (partition by tag)
        from each_tag i join dear d on d.item = i.item;
    create view summary as select `the tag`, count(*), max(total) as total from tagged group by `the tag`;
    use default;
"""
READ = """
    select day, count(*), sum(price) from {0}.orders group by day order by day;
    select sum(id) from {0}.orders tablesample (bucket 2 out of 4 on id) s where day = '2024-01-01';
    select * from {0}.orders where id = 77;
    select * from {0}.summary order by `the tag`;
"""


class SharedWarehouse(WithFolder):
    def test_each_reads_the_tables_and_views_that_the_other_made(self) -> None:
        root = self.stack.enter_context(hdfs(self.folder / "hdfs"))
        site = {"hive.metastore.warehouse.dir": f"{root}/user/hive/warehouse", "dfs.replication": "1"}
        address = uri(self.stack.enter_context(metastore(self.folder / "metastore", site)))
        ours, hive = skep(self.folder / "skep", address), hive_command_line(self.folder / "hive", address, 4)
        for client in ours, hive:
            client.command += ["--hiveconf", "dfs.replication=1"]

        ours(MAKE.format("by_skep"))
        by_hive = hive(MAKE.format("by_hive") + READ.format("by_hive") + READ.format("by_skep"))
        expected = by_hive[: len(by_hive) // 2]
        self.assertEqual(len(expected), 8)
        self.assertEqual(by_hive, expected * 2)
        self.assertEqual(ours(READ.format("by_hive") + READ.format("by_skep")), expected * 2)
        listed = ours(f"dfs -ls -C {root}/user/hive/warehouse/by_skep.db/orders/day=2024-01-01")
        self.assertEqual([line.rsplit("/", 1)[1] for line in listed], [f"00000{bucket}_0" for bucket in range(4)])
