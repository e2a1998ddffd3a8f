package skep.jvm;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.hive.common.type.HiveChar;
import org.apache.hadoop.hive.common.type.HiveDecimal;
import org.apache.hadoop.hive.common.type.HiveIntervalYearMonth;
import org.apache.hadoop.hive.common.type.HiveVarchar;
import org.apache.hadoop.hive.serde2.io.ByteWritable;
import org.apache.hadoop.hive.serde2.io.DoubleWritable;
import org.apache.hadoop.hive.serde2.io.HiveCharWritable;
import org.apache.hadoop.hive.serde2.io.HiveDecimalWritable;
import org.apache.hadoop.hive.serde2.io.HiveIntervalYearMonthWritable;
import org.apache.hadoop.hive.serde2.io.HiveVarcharWritable;
import org.apache.hadoop.hive.serde2.io.ShortWritable;
import org.apache.hadoop.hive.serde2.objectinspector.ListObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.MapObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.PrimitiveObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.StandardUnionObjectInspector.StandardUnion;
import org.apache.hadoop.hive.serde2.objectinspector.StructField;
import org.apache.hadoop.hive.serde2.objectinspector.StructObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.UnionObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.PrimitiveObjectInspectorFactory;
import org.apache.hadoop.hive.serde2.typeinfo.BaseCharTypeInfo;
import org.apache.hadoop.hive.serde2.typeinfo.DecimalTypeInfo;
import org.apache.hadoop.hive.serde2.typeinfo.PrimitiveTypeInfo;
import org.apache.hadoop.io.BooleanWritable;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.FloatWritable;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;

/** The {@link Input} of each of Hive's types. */
final class Inputs {
    private Inputs() {}

    /** If it {@code reuses}, a string is valid only until the next is asked for. */
    static Input of(ObjectInspector inspector, boolean reuses, ZoneId zone) {
        List<ObjectInspector> members = new ArrayList<>();
        switch (inspector.getCategory()) {
            case PRIMITIVE:
                return primitive(((PrimitiveObjectInspector) inspector).getTypeInfo(), reuses, zone);
            case LIST:
                Input elements = of(((ListObjectInspector) inspector).getListElementObjectInspector(), false, zone);
                return new Spans((in, start, end) -> list(elements, start, end), elements);
            case MAP:
                Input keys = of(((MapObjectInspector) inspector).getMapKeyObjectInspector(), false, zone);
                Input values = of(((MapObjectInspector) inspector).getMapValueObjectInspector(), false, zone);
                return new Spans((in, start, end) -> map(keys, values, start, end), keys, values);
            case STRUCT:
                for (StructField field : ((StructObjectInspector) inspector).getAllStructFieldRefs()) {
                    members.add(field.getFieldObjectInspector());
                }
                return new Fields(members, zone);
            default:
                members.add(PrimitiveObjectInspectorFactory.writableByteObjectInspector);
                members.addAll(((UnionObjectInspector) inspector).getObjectInspectors());
                return new Fields(members, zone) {
                    @Override
                    Object value(int row) throws Exception {
                        byte tag = ((ByteWritable) fields[0].value(row)).get();
                        return new StandardUnion(tag, fields[tag + 1].get(row));
                    }
                };
        }
    }

    /** By the category's name, since Hive 2 lacks one of them. */
    private static Input primitive(PrimitiveTypeInfo type, boolean reuses, ZoneId zone) {
        switch (type.getPrimitiveCategory().name()) {
            case "VOID":
                return new Fixed((in, at, row) -> null);
            case "BOOLEAN":
                return new Fixed((in, at, row) -> new BooleanWritable(in.bit(at, row)));
            case "BYTE":
                return new Fixed((in, at, row) -> new ByteWritable(in.bytes.get(at + row)));
            case "SHORT":
                return new Fixed((in, at, row) -> new ShortWritable(in.bytes.getShort(at + 2 * row)));
            case "INT":
                return new Fixed((in, at, row) -> new IntWritable(in.bytes.getInt(at + 4 * row)));
            case "LONG":
                return new Fixed((in, at, row) -> new LongWritable(in.bytes.getLong(at + 8 * row)));
            case "FLOAT":
                return new Fixed((in, at, row) -> new FloatWritable(in.bytes.getFloat(at + 4 * row)));
            case "DOUBLE":
                return new Fixed((in, at, row) -> new DoubleWritable(in.bytes.getDouble(at + 8 * row)));
            case "DECIMAL":
                int scale = ((DecimalTypeInfo) type).scale();
                return new Fixed((in, at, row) -> decimal(new BigDecimal(wide(in, at + 16 * row), scale)));
            case "DATE":
                return new Fixed((in, at, row) -> Times.date(in.bytes.getInt(at + 4 * row)));
            case "INTERVAL_YEAR_MONTH":
                return new Fixed((in, at, row) ->
                        new HiveIntervalYearMonthWritable(new HiveIntervalYearMonth(in.bytes.getInt(at + 4 * row))));
            case "INTERVAL_DAY_TIME":
                return new Fixed((in, at, row) -> Times.interval(wide(in, at + 16 * row)));
            case "TIMESTAMP":
                return new Fixed((in, at, row) -> Times.timestamp(wide(in, at + 16 * row)));
            case "TIMESTAMPLOCALTZ":
                return new Fixed((in, at, row) -> Times.instant(wide(in, at + 16 * row), zone));
            case "STRING":
                return text(reuses);
            case "CHAR":
                int padded = ((BaseCharTypeInfo) type).getLength();
                return new Spans((in, start, end) ->
                        new HiveCharWritable(new HiveChar(string(in, start, end), padded)));
            case "VARCHAR":
                return new Spans((in, start, end) ->
                        new HiveVarcharWritable(new HiveVarchar(string(in, start, end), -1)));
            default:
                return binary();
        }
    }

    static Input text(boolean reuses) {
        Text reused = new Text();
        return new Spans((in, start, end) -> {
            Text text = reuses ? reused : new Text();
            text.set(in.bytes.array(), start, end - start);
            return text;
        });
    }

    static Input binary() {
        return new Spans((in, start, end) -> new BytesWritable(Arrays.copyOfRange(in.bytes.array(), start, end)));
    }

    private static String string(Input in, int start, int end) {
        return new String(in.bytes.array(), start, end - start, StandardCharsets.UTF_8);
    }

    private static BigInteger wide(Input in, int at) {
        byte[] bigEndian = new byte[16];
        for (int place = 0; place < 16; place++) {
            bigEndian[15 - place] = in.bytes.get(at + place);
        }
        return new BigInteger(bigEndian);
    }

    private static Object decimal(BigDecimal value) {
        return new HiveDecimalWritable(HiveDecimal.create(value));
    }

    private static Object list(Input elements, int start, int end) throws Exception {
        List<Object> list = new ArrayList<>(end - start);
        for (int at = start; at < end; at++) {
            list.add(elements.get(at));
        }
        return list;
    }

    private static Object map(Input keys, Input values, int start, int end) throws Exception {
        Map<Object, Object> map = new LinkedHashMap<>();
        for (int at = start; at < end; at++) {
            map.put(keys.get(at), values.get(at));
        }
        return map;
    }

    /** Values of one width, in one buffer. */
    private static final class Fixed extends Input {
        interface Getter {
            Object get(Input in, int buffer, int row) throws Exception;
        }

        private final Getter getter;
        private int buffer;

        Fixed(Getter getter) {
            this.getter = getter;
        }

        @Override
        void loadValues(Request request) {
            buffer = request.buffer();
        }

        @Override
        Object value(int row) throws Exception {
            return getter.get(this, buffer, row);
        }
    }

    /** Offsets into its children or, if it has none, into bytes. */
    private static final class Spans extends Input {
        interface Getter {
            Object get(Input in, int start, int end) throws Exception;
        }

        private final Getter getter;
        private final Input[] children;
        private int offsets;
        private int base;

        Spans(Getter getter, Input... children) {
            this.getter = getter;
            this.children = children;
        }

        @Override
        void loadValues(Request request) {
            offsets = request.buffer();
            base = children.length == 0 ? Math.max(request.buffer(), 0) : 0;
            for (Input child : children) {
                child.load(request);
            }
        }

        @Override
        Object value(int row) throws Exception {
            int at = offsets + 4 * row;
            return getter.get(this, base + bytes.getInt(at), base + bytes.getInt(at + 4));
        }
    }

    private static class Fields extends Input {
        final Input[] fields;

        Fields(List<ObjectInspector> members, ZoneId zone) {
            fields = members.stream().map(member -> of(member, false, zone)).toArray(Input[]::new);
        }

        @Override
        void loadValues(Request request) {
            for (Input field : fields) {
                field.load(request);
            }
        }

        @Override
        Object value(int row) throws Exception {
            List<Object> struct = new ArrayList<>(fields.length);
            for (Input field : fields) {
                struct.add(field.get(row));
            }
            return struct;
        }
    }
}
