import java.io.File;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.metastore.HiveMetaStoreClient;
import org.apache.hadoop.hive.metastore.IMetaStoreClient;
import org.apache.hadoop.hive.metastore.TableType;
import org.apache.hadoop.hive.metastore.api.*;
import org.apache.hadoop.hive.metastore.conf.MetastoreConf;

/** Makes a series of calls through Hive's client, and prints each one's result or the class of its exception. */
public final class CatalogCalls {
    private static final String DB = "calls";
    private static IMetaStoreClient client;
    private static String root = "?";

    private interface Action {
        void run() throws Exception;
    }

    public static void main(String[] arguments) throws Exception {
        Configuration settings = MetastoreConf.newMetastoreConf();
        settings.set("metastore.thrift.uris", arguments[0]);
        client = new HiveMetaStoreClient(settings);
        client.dropDatabase(DB, true, true, true);
        databases();
        tables();
        partitions();
        statistics();
        constraints();
        functions();
        locks();
        act("drop a database with tables", () -> client.dropDatabase(DB));
        act("drop it with cascade", () -> client.dropDatabase(DB, true, false, true));
        ask("its directory", () -> exists(""));
        client.close();
    }

    private static void databases() throws Exception {
        Database database = new Database(DB, "about", null, Map.of("K", " v "));
        act("create a database", () -> client.createDatabase(database));
        act("again", () -> client.createDatabase(database));
        Database stored = client.getDatabase("CALLS");
        root = stored.getLocationUri();
        stored.putToParameters("more", "é");
        act("alter it", () -> client.alterDatabase(DB, stored));
        ask("its parameters", () -> new TreeMap<>(client.getDatabase(DB).getParameters()));
        ask("by pattern", () -> client.getDatabases("cal*|none"));
        ask("a missing one", () -> client.getDatabase("missing"));
    }

    private static void tables() throws Exception {
        act("create a table", () -> client.createTable(table("T")));
        act("again", () -> client.createTable(table("t")));
        Table orphan = table("orphan");
        orphan.setDbName("missing");
        act("in a missing database", () -> client.createTable(orphan));
        Table odd = table("odd");
        odd.getSd().getCols().get(0).setType("integral");
        act("with a bad type", () -> client.createTable(odd));
        ask("a missing table", () -> get("missing"));
        ask("its storage", () -> get("t").getSd());
        ask("its parameter", () -> get("t").getParameters().get("Mixed.Case"));
        ask("its schema", () -> client.getSchema(DB, "t"));
        ask("the fields of a missing table", () -> client.getFields(DB, "missing"));
        client.createTable(table("t_2"));
        client.createTable(table("tx2"));
        ask("by pattern", () -> client.getTables(DB, "t_*"));
        ask("by type", () -> client.getTables(DB, "*", TableType.VIRTUAL_VIEW));
        ask("by name", () -> client.getTableObjectsByName(DB, List.of("t", "missing")).size());
        ask("by filter", () -> client.listTableNamesByFilter(DB, "hive_filter_field_params__own like \"tx2\"", (short) -1));
        ask("summaries", () -> client.getTableMeta(DB, "t?2|tx*", null).stream().map(TableMeta::getTableName).toList());
        Table changed = get("t_2");
        changed.getSd().getCols().get(1).setType("int");
        act("an incompatible type", () -> client.alter_table(DB, "t_2", changed));
        Table renamed = get("t_2");
        renamed.setTableName("t");
        act("rename to a name that is taken", () -> client.alter_table(DB, "t_2", renamed));
        act("alter a missing table", () -> client.alter_table(DB, "missing", table("missing")));
        act("drop and keep the files", () -> client.dropTable(DB, "t_2", false, false));
        act("drop", () -> client.dropTable(DB, "tx2", true, false));
        ask("the directories", () -> List.of(exists("t"), exists("t_2"), exists("tx2")));
    }

    private static void partitions() throws Exception {
        List<Partition> some = Arrays.asList(partition("a", "9"), partition("a", "10"), partition("b/c", "1"), partition("ab", "2"));
        ask("add partitions", () -> client.add_partitions(some));
        ask("again", () -> client.add_partition(partition("a", "9")));
        ask("if absent", () -> values(client.add_partitions(Arrays.asList(partition("a", "9"), partition("d", "4")), true, true)));
        ask("append", () -> client.appendPartition(DB, "t", "s=e/n=5").getSd().getLocation());
        ask("names", () -> client.listPartitionNames(DB, "t", (short) -1));
        ask("two", () -> values(client.listPartitions(DB, "t", (short) 2)));
        ask("partial", () -> client.listPartitionNames(DB, "t", List.of("", "10"), (short) -1));
        ask("by names", () -> values(client.getPartitionsByNames(DB, "t", List.of("s=b%2Fc/n=1", "s=z/n=0"))));
        ask("a missing one", () -> client.getPartition(DB, "t", List.of("z", "0")));
        for (String filter : List.of("n > 9", "s = 'a' and n <= 9 or s = \"d\"", "5 < n", "s <> 'a'",
                "s like 'a%'", "n between 2 and 5", "n not between 2 and 9", "(s) in ('d', 'e')", "(n) not in (9, 10)",
                "(struct(s, n)) in (const struct('a', 9), const struct('e', 1))", "x = 1", "n =")) {
            ask(filter, () -> values(client.listPartitionsByFilter(DB, "t", filter, (short) -1)));
        }
        ask("count", () -> client.getNumPartitionsByFilter(DB, "t", "s < 'b'"));
        Partition changed = client.getPartition(DB, "t", "s=d/n=4");
        changed.putToParameters("K", "v");
        act("alter", () -> client.alter_partition(DB, "t", changed));
        ask("its parameter", () -> client.getPartition(DB, "t", "s=d/n=4").getParameters().get("K"));
        act("alter a missing one", () -> client.alter_partition(DB, "t", partition("z", "0")));
        Table wider = get("t");
        wider.getSd().addToCols(new FieldSchema("added", "date", null));
        act("cascade", () -> client.alter_table_with_environmentContext(DB, "t", wider, new EnvironmentContext(Map.of("CASCADE", "true"))));
        ask("its columns", () -> client.getPartition(DB, "t", "s=d/n=4").getSd().getColsSize());
        client.createTable(table("other"));
        Table other = get("other");
        other.getSd().setCols(wider.getSd().getCols());
        client.alter_table(DB, "other", other);
        ask("exchange", () -> values(client.exchange_partitions(Map.of("s", "e"), DB, "t", DB, "other")));
        ask("drop", () -> client.dropPartition(DB, "t", List.of("d", "4"), true));
        ask("drop and keep the files", () -> client.dropPartition(DB, "t", "s=ab/n=2", false));
        ask("again", () -> client.dropPartition(DB, "t", "s=ab/n=2", false));
        ask("the directories", () -> List.of(exists("t/s=d"), exists("t/s=ab/n=2"), exists("t/s=e/n=5"), exists("other/s=e/n=5")));
    }

    private static void statistics() {
        List<String> names = List.of("s=a/n=9", "s=a/n=10");
        for (String name : names) {
            LongColumnStatsData figures = new LongColumnStatsData(name.length(), 3);
            figures.setLowValue(-name.length());
            figures.setHighValue(name.length());
            ColumnStatisticsDesc subject = new ColumnStatisticsDesc(false, DB, "t");
            subject.setPartName(name);
            ColumnStatistics all = new ColumnStatistics(subject, List.of(new ColumnStatisticsObj("id", "int", ColumnStatisticsData.longStats(figures))));
            all.setEngine("hive");
            ask("set statistics", () -> client.updatePartitionColumnStatistics(all));
        }
        ask("they are marked", () -> client.getPartition(DB, "t", names.get(0)).getParameters().get("COLUMN_STATS_ACCURATE"));
        ask("their total", () -> {
            AggrStats total = client.getAggrColStatsFor(DB, "t", List.of("id"), names, "hive");
            LongColumnStatsData figures = total.getColStats().get(0).getStatsData().getLongStats();
            return List.of(total.getPartsFound(), figures.getLowValue(), figures.getHighValue(), figures.getNumNulls());
        });
        ask("delete", () -> client.deletePartitionColumnStatistics(DB, "t", names.get(0), "id", "hive"));
        ask("those left", () -> client.getPartitionColumnStatistics(DB, "t", names, List.of("id"), "hive").keySet());
    }

    private static void constraints() {
        List<SQLPrimaryKey> key = List.of(new SQLPrimaryKey(DB, "t", "id", 1, "pk", false, false, true));
        act("add a key", () -> client.addPrimaryKey(key));
        ask("the key", () -> client.getPrimaryKeys(new PrimaryKeysRequest(DB, "t")));
        List<SQLForeignKey> foreign = List.of(new SQLForeignKey(DB, "t", "id", DB, "child", "id", 1, 0, 0, "fk", "pk", false, false, true));
        List<SQLDefaultConstraint> seven = List.of(new SQLDefaultConstraint("hive", DB, "child", "id", "7", "seven", true, false, false));
        act("create with constraints", () -> client.createTableWithConstraints(table("child"), null, foreign, null, null, seven, null));
        ask("by parent", () -> client.getForeignKeys(new ForeignKeysRequest(DB, "t", null, null)));
        ask("the default", () -> client.getDefaultConstraints(new DefaultConstraintsRequest("hive", DB, "child")));
        act("drop one", () -> client.dropConstraint(DB, "child", "fk"));
        ask("by parent", () -> client.getForeignKeys(new ForeignKeysRequest(DB, "t", null, null)));
    }

    private static void functions() {
        String upper = "org.apache.hadoop.hive.ql.udf.generic.GenericUDFUpper";
        Function function = new Function("Shout", DB, upper, "ann", PrincipalType.USER, 0, FunctionType.JAVA, List.of());
        act("create a function", () -> client.createFunction(function));
        act("again", () -> client.createFunction(function));
        ask("by pattern", () -> client.getFunctions(DB, "s*"));
        ask("its class", () -> client.getFunction(DB, "shout").getClassName());
        act("drop it", () -> client.dropFunction(DB, "shout"));
        ask("a missing one", () -> client.getFunction(DB, "shout"));
    }

    private static void locks() throws Exception {
        List<LockResponse> held = new ArrayList<>();
        for (LockType type : List.of(LockType.SHARED_READ, LockType.EXCL_WRITE, LockType.EXCLUSIVE, LockType.SHARED_READ)) {
            LockComponent component = new LockComponent(type, LockLevel.TABLE, DB);
            component.setTablename("t");
            component.setOperationType(DataOperationType.NO_TXN);
            held.add(client.lock(new LockRequest(List.of(component), "ann", "here")));
        }
        ask("locks", () -> held.stream().map(LockResponse::getState).toList());
        for (LockResponse lock : held) {
            ask("the last in the queue", () -> client.checkLock(held.get(3).getLockid()).getState());
            client.unlock(lock.getLockid());
        }
        ask("a released lock", () -> client.checkLock(held.get(0).getLockid()));
    }

    /** External, since Hive 4 would make it so, and dropped with its files. */
    private static Table table(String name) {
        List<FieldSchema> columns = List.of(new FieldSchema("ID", "int", "a key"), new FieldSchema("v", "array<string>", null));
        SerDeInfo serde = new SerDeInfo(null, "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe", Map.of("field.delim", "\t"));
        StorageDescriptor storage = new StorageDescriptor(new ArrayList<>(columns), null, "org.apache.hadoop.mapred.TextInputFormat",
                "org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat", false, -1, serde, List.of(), List.of(), Map.of());
        List<FieldSchema> keys = List.of(new FieldSchema("s", "string", null), new FieldSchema("n", "int", null));
        Map<String, String> parameters = Map.of("EXTERNAL", "TRUE", "external.table.purge", "true", "Mixed.Case", " é ", "own", name);
        return new Table(name, DB, "ann", 0, 0, 0, storage, keys, new TreeMap<>(parameters), null, null, "EXTERNAL_TABLE");
    }

    private static Partition partition(String... values) {
        return new Partition(List.of(values), DB, "t", 0, 0, table("t").getSd(), new TreeMap<>());
    }

    private static Table get(String name) throws Exception {
        return client.getTable(new GetTableRequest(DB, name));
    }

    private static List<List<String>> values(List<Partition> partitions) {
        return partitions.stream().map(Partition::getValues).toList();
    }

    private static boolean exists(String path) {
        return new File(root.substring("file:".length()), path).exists();
    }

    private static void act(String label, Action action) {
        ask(label, () -> {
            action.run();
            return "done";
        });
    }

    private static void ask(String label, Callable<Object> call) {
        String answer;
        try {
            answer = String.valueOf(call.call()).replace(root, "ROOT");
        } catch (Exception thrown) {
            answer = thrown.getClass().getSimpleName();
        }
        System.out.println("> " + label + ": " + answer);
    }
}
