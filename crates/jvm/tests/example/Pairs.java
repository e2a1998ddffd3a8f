package example;

import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Properties;
import java.util.StringJoiner;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.serde2.AbstractSerDe;
import org.apache.hadoop.hive.serde2.SerDeException;
import org.apache.hadoop.hive.serde2.SerDeStats;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspectorConverters;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspectorFactory;
import org.apache.hadoop.hive.serde2.objectinspector.PrimitiveObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.StructField;
import org.apache.hadoop.hive.serde2.objectinspector.StructObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.PrimitiveObjectInspectorFactory;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.PrimitiveObjectInspectorUtils;
import org.apache.hadoop.hive.serde2.typeinfo.TypeInfoUtils;
import org.apache.hadoop.io.BinaryComparable;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.Writable;

/**
 * Records such as a=1&amp;b=x. The property "keys" names string columns in place of the declared ones, and "binary"
 * makes the records BytesWritable.
 */
public class Pairs extends AbstractSerDe {
    private final List<ObjectInspector> inspectors = new ArrayList<>();
    private List<String> names;
    private boolean isBinary;

    /** For Hive 2 and 3. */
    @SuppressWarnings("deprecation")
    public void initialize(Configuration configuration, Properties table) {
        initialize(configuration, table, null);
    }

    @Override
    public void initialize(Configuration configuration, Properties table, Properties partition) {
        isBinary = table.containsKey("binary");
        names = Arrays.asList(table.getProperty("keys", table.getProperty("columns")).split(","));
        String types = table.containsKey("keys")
                ? String.join(":", Collections.nCopies(names.size(), "string"))
                : table.getProperty("columns.types");
        inspectors.clear();
        TypeInfoUtils.getTypeInfosFromTypeString(types)
                .forEach(type -> inspectors.add(TypeInfoUtils.getStandardJavaObjectInspectorFromTypeInfo(type)));
    }

    @Override
    public ObjectInspector getObjectInspector() {
        return ObjectInspectorFactory.getStandardStructObjectInspector(names, new ArrayList<>(inspectors));
    }

    @Override
    public Object deserialize(Writable record) throws SerDeException {
        BinaryComparable bytes = (BinaryComparable) getSerializedClass().cast(record);
        Object[] row = new Object[names.size()];
        for (String pair : new String(bytes.getBytes(), 0, bytes.getLength(), StandardCharsets.UTF_8).split("&")) {
            String[] sides = pair.split("=", 2);
            if (sides.length < 2 && !pair.isEmpty()) {
                throw new SerDeException("Not a pair: " + pair);
            }
            int at = names.indexOf(sides[0]);
            if (at >= 0) {
                ObjectInspector string = PrimitiveObjectInspectorFactory.javaStringObjectInspector;
                row[at] = ObjectInspectorConverters.getConverter(string, inspectors.get(at)).convert(sides[1]);
            }
        }
        return row;
    }

    @Override
    public Writable serialize(Object row, ObjectInspector inspector) {
        StructObjectInspector struct = (StructObjectInspector) inspector;
        StringJoiner record = new StringJoiner("&");
        for (int at = 0; at < names.size(); at++) {
            StructField field = struct.getAllStructFieldRefs().get(at);
            String value = PrimitiveObjectInspectorUtils.getString(
                    struct.getStructFieldData(row, field), (PrimitiveObjectInspector) field.getFieldObjectInspector());
            if (value != null) {
                record.add(names.get(at) + "=" + value);
            }
        }
        byte[] bytes = record.toString().getBytes(StandardCharsets.UTF_8);
        return isBinary ? new BytesWritable(bytes) : new Text(bytes);
    }

    @Override
    public Class<? extends Writable> getSerializedClass() {
        return isBinary ? BytesWritable.class : Text.class;
    }

    @Override
    public SerDeStats getSerDeStats() {
        return null;
    }
}
