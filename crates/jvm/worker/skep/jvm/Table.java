package skep.jvm;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.hive.ql.metadata.HiveException;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDTF;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspectorFactory;
import org.apache.hadoop.hive.serde2.objectinspector.StructObjectInspector;

/** A GenericUDTF. It gives an array of structs for each row, and one more for what it forwards as it is closed. */
final class Table implements Instance {
    /** With this many forwarded, it answers for the rows so far, and skep sends the rest again. */
    private static final int MOST_FORWARDED = 1 << 16;
    private static final Object END = new Object();

    private final GenericUDTF function;
    private final Arguments arguments;
    private final StructObjectInspector result;
    private final Output forwarded;
    private final Output arrays;

    Table(Class<?> type, Arguments arguments, Setting setting) throws Exception {
        this.arguments = arguments;
        function = (GenericUDTF) Classes.make(type);
        function.setCollector(this::collect);
        setting.configure(function, function::configure);
        List<String> names = new ArrayList<>();
        while (names.size() < arguments.inspectors.length) {
            names.add("_col" + names.size());
        }
        result = function.initialize(
                ObjectInspectorFactory.getStandardStructObjectInspector(names, Arrays.asList(arguments.inspectors)));
        forwarded = Outputs.of(result);
        arrays = new Outputs.Spans(forwarded) {
            @Override
            boolean addMembers(Object row) throws HiveException {
                if (row == END) {
                    function.close();
                } else {
                    function.process((Object[]) row);
                }
                return true;
            }
        };
    }

    private void collect(Object row) throws HiveException {
        try {
            forwarded.add(row);
        } catch (Exception misfit) {
            throw new HiveException(misfit);
        }
    }

    @Override
    public void describe(Reply reply) {
        Types.write(result, reply.string("array"));
    }

    @Override
    public void run(Step step, Request request, Reply reply) throws Exception {
        if (step == Step.FINISH) {
            arrays.add(END);
        } else {
            int rows = arguments.load(request);
            for (int row = 0; row < rows && forwarded.rows < MOST_FORWARDED; row++) {
                arrays.add(arguments.get(row));
            }
        }
        arrays.drain(reply.integer(arrays.rows));
    }
}
