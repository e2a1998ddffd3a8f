package example;

import java.util.Arrays;
import org.apache.hadoop.hive.ql.metadata.HiveException;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDTF;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspectorFactory;
import org.apache.hadoop.hive.serde2.objectinspector.StructObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.IntObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.PrimitiveObjectInspectorFactory;

/** repeat(n, total): n numbered rows. If total is true, it ends with a row that says how many it has given. */
public class Repeat extends GenericUDTF {
    private final transient Object[] row = new Object[2];
    private transient IntObjectInspector count;
    private transient boolean givesTotal;
    private transient int total;

    @Override
    public StructObjectInspector initialize(StructObjectInspector arguments) {
        count = (IntObjectInspector) arguments.getAllStructFieldRefs().get(0).getFieldObjectInspector();
        return ObjectInspectorFactory.getStandardStructObjectInspector(
                Arrays.asList("kind", "number"),
                Arrays.<ObjectInspector>asList(
                        PrimitiveObjectInspectorFactory.javaStringObjectInspector,
                        PrimitiveObjectInspectorFactory.javaIntObjectInspector));
    }

    @Override
    public void process(Object[] arguments) throws HiveException {
        givesTotal = arguments[1].toString().equals("true");
        for (int number = 0; arguments[0] != null && number < count.get(arguments[0]); number++, total++) {
            give("row", number);
        }
    }

    @Override
    public void close() throws HiveException {
        if (givesTotal) {
            give("total", total);
        }
    }

    private void give(String kind, int number) throws HiveException {
        row[0] = kind;
        row[1] = number;
        forward(row);
    }
}
