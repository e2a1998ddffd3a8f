import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.ToIntFunction;
import org.apache.hadoop.hive.metastore.api.*;
import org.apache.thrift.TException;
import org.apache.thrift.protocol.TBinaryProtocol;
import org.apache.thrift.protocol.TMessage;
import org.apache.thrift.transport.TSocket;

/**
 * Takes a port and a number of partitions. For each kind of call it prints a name, the median seconds until the answer is
 * decoded and until its first bytes came, and a checksum.
 */
public final class MetastoreTimes {
    /** Hive on Derby fails to add 1,000 at once. */
    private static final int BATCH = 100;
    private static final short ALL = -1;
    private static long replyBegan;

    public static void main(String[] arguments) throws Exception {
        try (TSocket socket = new TSocket("127.0.0.1", Integer.parseInt(arguments[0]))) {
            socket.open();
            ThriftHiveMetastore.Client client = new ThriftHiveMetastore.Client(new TBinaryProtocol(socket) {
                @Override
                public TMessage readMessageBegin() throws TException {
                    TMessage heading = super.readMessageBegin();
                    replyBegan = System.nanoTime();
                    return heading;
                }
            });
            int partitions = Integer.parseInt(arguments[1]);
            fill(client, partitions);
            GetTableRequest request = new GetTableRequest("default", "events");
            time("get_table", partitions, () -> client.get_table_req(request), found -> found.getTable().getSd().getCols().hashCode());
            time("all partitions", 16, () -> client.get_partitions("default", "events", ALL), MetastoreTimes::checksum);
            time("their names", 60, () -> client.get_partition_names("default", "events", ALL), List::hashCode);
            String week = "day >= \"d001\" and day < \"d008\"";
            time("175 by a filter", 100, () -> client.get_partitions_by_filter("default", "events", week, ALL), MetastoreTimes::checksum);
        }
    }

    private static void fill(ThriftHiveMetastore.Client client, int partitions) throws Exception {
        List<FieldSchema> columns = new ArrayList<>();
        for (int number = 0; number < 10; number++) {
            columns.add(new FieldSchema("column" + number, number % 2 == 0 ? "string" : "bigint", null));
        }
        String orc = "org.apache.hadoop.hive.ql.io.orc.Orc";
        SerDeInfo serde = new SerDeInfo(null, orc + "Serde", Map.of("serialization.format", "1"));
        StorageDescriptor storage = new StorageDescriptor(
                columns, null, orc + "InputFormat", orc + "OutputFormat", false, -1, serde, List.of(), List.of(), Map.of());
        List<FieldSchema> keys = List.of(new FieldSchema("day", "string", null), new FieldSchema("hour", "int", null));
        Map<String, String> external = Map.of("EXTERNAL", "TRUE");
        client.create_table(new Table("events", "default", "ann", 0, 0, 0, storage, keys, external, null, null, "EXTERNAL_TABLE"));
        for (int first = 0; first < partitions; first += BATCH) {
            List<Partition> batch = new ArrayList<>();
            for (int number = first; number < Math.min(first + BATCH, partitions); number++) {
                List<String> values = List.of(String.format("d%03d", number / 25), String.valueOf(number % 25));
                Map<String, String> figures = Map.of("numFiles", "1", "numRows", "" + number, "totalSize", "" + 9 * number);
                batch.add(new Partition(values, "default", "events", 0, 0, storage, new HashMap<>(figures)));
            }
            client.add_partitions(batch);
        }
    }

    /** Whatever their order. */
    private static int checksum(List<Partition> partitions) {
        return partitions.stream()
                .mapToInt(one -> List.of(one.getValues(), one.getParameters().get("numRows"), one.getSd().getCols()).hashCode())
                .sum();
    }

    private static <T> void time(String name, int count, Callable<T> call, ToIntFunction<T> checksum) throws Exception {
        double[] seconds = new double[count], waits = new double[count];
        T answer = null;
        for (int run = 0; run < count; run++) {
            long started = System.nanoTime();
            answer = call.call();
            seconds[run] = (System.nanoTime() - started) / 1e9;
            waits[run] = (replyBegan - started) / 1e9;
        }
        System.out.println(name + "\t" + lateMedian(seconds) + "\t" + lateMedian(waits) + "\t" + checksum.applyAsInt(answer));
    }

    /** The first half is not counted, since Java is compiling then. */
    private static double lateMedian(double[] seconds) {
        Arrays.sort(seconds, seconds.length / 2, seconds.length);
        return seconds[seconds.length * 3 / 4];
    }
}
