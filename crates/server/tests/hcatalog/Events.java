import java.io.PrintStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.metastore.HiveMetaStoreClient;
import org.apache.hadoop.hive.metastore.api.FireEventRequest;
import org.apache.hadoop.hive.metastore.api.FireEventRequestData;
import org.apache.hadoop.hive.metastore.api.InsertEventRequestData;
import org.apache.hadoop.hive.metastore.api.NotificationEvent;
import org.apache.hadoop.hive.metastore.api.NotificationEventRequest;
import org.apache.hadoop.hive.metastore.api.NotificationEventsCountRequest;
import org.apache.hadoop.hive.metastore.api.Partition;
import org.apache.hadoop.hive.metastore.api.Table;
import org.apache.hadoop.hive.metastore.conf.MetastoreConf;
import org.apache.hadoop.hive.metastore.messaging.MessageDeserializer;
import org.apache.hadoop.hive.metastore.messaging.MessageFactory;

/** Prints a metastore's notification log, as Hive's client and deserializer understand it. */
public final class Events {
    private static final int PAGE = 5;

    private Events() {}

    /** The metastore's URI. */
    public static void main(String[] arguments) throws Exception {
        PrintStream out = new PrintStream(System.out, true, "UTF-8");
        Configuration settings = MetastoreConf.newMetastoreConf();
        MetastoreConf.setVar(settings, MetastoreConf.ConfVars.THRIFT_URIS, arguments[0]);
        try (HiveMetaStoreClient client = new HiveMetaStoreClient(settings)) {
            InsertEventRequestData written = new InsertEventRequestData(List.of("file:/by/a/client"));
            FireEventRequest insert = new FireEventRequest(true, FireEventRequestData.insertData(written));
            insert.setDbName("default");
            insert.setTableName("own");
            out.println("fired " + client.fireListenerEvent(insert).getEventIds());

            long last = client.getCurrentNotificationEventId().getEventId();
            for (long id = 0; id < last; ) {
                for (NotificationEvent event : client.getNextNotification(id, PAGE, null).getEvents()) {
                    id = event.getEventId();
                    out.println(line(id, event.getEventType(), event.getDbName(), event.getTableName(), read(event)));
                }
            }

            NotificationEventRequest some = new NotificationEventRequest(0);
            some.setDbName("d");
            some.setTableNames(List.of("u"));
            some.setEventTypeSkipList(List.of("ALTER_TABLE"));
            client.getNextNotification(some, true, null).getEvents()
                    .forEach(event -> out.println("chosen " + event.getEventType()));
            out.println(client.getNotificationEventsCount(new NotificationEventsCountRequest(0, "default")));
        }
    }

    private static String read(NotificationEvent event) throws Exception {
        MessageDeserializer reader = MessageFactory.getInstance(event.getMessageFormat()).getDeserializer();
        String text = event.getMessage();
        reader.getEventMessage(event.getEventType(), text).checkValid();
        switch (event.getEventType()) {
            case "CREATE_DATABASE":
                return reader.getCreateDatabaseMessage(text).getDatabaseObject().getLocationUri();
            case "ALTER_DATABASE":
                var database = reader.getAlterDatabaseMessage(text);
                return line(database.getDbObjBefore().getParameters(), database.getDbObjAfter().getParameters());
            case "DROP_DATABASE":
                return reader.getDropDatabaseMessage(text).getDatabaseObject().getDescription();
            case "CREATE_FUNCTION":
                return reader.getCreateFunctionMessage(text).getFunctionObj().getClassName();
            case "DROP_FUNCTION":
                return reader.getDropFunctionMessage(text).getFunctionName();
            case "CREATE_TABLE":
                Table table = reader.getCreateTableMessage(text).getTableObj();
                return line(table.getTableType(), table.getSd().getCols(), table.getViewOriginalText());
            case "ALTER_TABLE":
                var altered = reader.getAlterTableMessage(text);
                return line(altered.getTableObjBefore().getTableName(), altered.getTableObjAfter().getTableName());
            case "DROP_TABLE":
                return reader.getDropTableMessage(text).getTableObj().getTableType();
            case "ADD_PARTITION":
                var added = reader.getAddPartitionMessage(text);
                List<String> locations = new ArrayList<>();
                added.getPartitionObjs().forEach(partition -> locations.add(partition.getSd().getLocation()));
                return line(added.getPartitions(), locations);
            case "ALTER_PARTITION":
                var changed = reader.getAlterPartitionMessage(text);
                return line(changed.getKeyValues(), "rows", rows(changed.getPtnObjBefore()),
                        rows(changed.getPtnObjAfter()), "truncates", changed.getIsTruncateOp());
            case "DROP_PARTITION":
                return line(reader.getDropPartitionMessage(text).getPartitions());
            default:
                var insert = reader.getInsertMessage(text);
                Partition target = insert.getPtnObj();
                return line(target == null ? null : target.getValues(), "replaces", insert.isReplace(), insert.getFiles());
        }
    }

    private static String rows(Partition partition) {
        return partition.getParameters().getOrDefault("numRows", "0");
    }

    private static String line(Object... parts) {
        return String.join(" ", Arrays.stream(parts).map(String::valueOf).toList());
    }
}
