package skep.jvm;

import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspectorUtils;

/** The arguments of a call, a row at a time. Constants come once, and the others with each batch. */
final class Arguments {
    final String function;
    final boolean isDistinct;
    final boolean isOverWindow;
    final boolean isStar;
    final ObjectInspector[] inspectors;
    private final Object[] values;
    private final Object[] constants;
    /** Null for a constant. */
    private final Input[] columns;

    Arguments(Request request, Setting setting) throws Exception {
        function = request.string();
        isDistinct = request.flag();
        isOverWindow = request.flag();
        isStar = request.flag();
        int count = request.integer();
        inspectors = new ObjectInspector[count];
        values = new Object[count];
        constants = new Object[count];
        columns = new Input[count];
        for (int at = 0; at < count; at++) {
            inspectors[at] = Types.read(request);
            Input column = Inputs.of(inspectors[at], true, setting.environment.zone);
            if (!request.flag()) {
                columns[at] = column;
                continue;
            }
            column.load(request);
            constants[at] = column.get(0);
            if (ObjectInspectorUtils.supportsConstantObjectInspector(inspectors[at])) {
                inspectors[at] = ObjectInspectorUtils.getConstantObjectInspector(inspectors[at], constants[at]);
            }
        }
    }

    /** Takes a batch, and gives the number of its rows. */
    int load(Request request) {
        int rows = request.integer();
        for (Input column : columns) {
            if (column != null) {
                column.load(request);
            }
        }
        return rows;
    }

    /** As in Hive, the array and the objects in it are used again for the next row. */
    Object[] get(int row) throws Exception {
        for (int at = 0; at < columns.length; at++) {
            values[at] = columns[at] == null ? constants[at] : columns[at].get(row);
        }
        return values;
    }
}
