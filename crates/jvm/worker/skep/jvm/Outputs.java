package skep.jvm;

import java.math.BigInteger;
import java.math.RoundingMode;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.hive.common.type.HiveChar;
import org.apache.hadoop.hive.common.type.HiveDecimal;
import org.apache.hadoop.hive.common.type.HiveIntervalYearMonth;
import org.apache.hadoop.hive.common.type.HiveVarchar;
import org.apache.hadoop.hive.serde2.objectinspector.ListObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.MapObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.PrimitiveObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.StructField;
import org.apache.hadoop.hive.serde2.objectinspector.StructObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.UnionObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.BooleanObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.ByteObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.DoubleObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.FloatObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.IntObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.LongObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.PrimitiveObjectInspectorFactory;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.ShortObjectInspector;
import org.apache.hadoop.io.BinaryComparable;

/** The {@link Output} for each kind of object inspector. */
final class Outputs {
    private Outputs() {}

    static Output of(ObjectInspector inspector) {
        switch (inspector.getCategory()) {
            case PRIMITIVE:
                return primitive((PrimitiveObjectInspector) inspector);
            case LIST:
                return list((ListObjectInspector) inspector);
            case MAP:
                return map((MapObjectInspector) inspector);
            case STRUCT:
                StructObjectInspector struct = (StructObjectInspector) inspector;
                return struct(struct, struct.getAllStructFieldRefs());
            default:
                return union((UnionObjectInspector) inspector);
        }
    }

    /** By the category's name, since Hive 2 lacks one of them. */
    private static Output primitive(PrimitiveObjectInspector of) {
        switch (of.getPrimitiveCategory().name()) {
            case "VOID":
                return new Fixed(0, (value, out) -> null);
            case "BOOLEAN":
                return new Bits((BooleanObjectInspector) of);
            case "BYTE":
                return new Fixed(1, (value, out) -> out.put(((ByteObjectInspector) of).get(value)));
            case "SHORT":
                return new Fixed(2, (value, out) -> out.putShort(((ShortObjectInspector) of).get(value)));
            case "INT":
                return new Fixed(4, (value, out) -> out.putInt(((IntObjectInspector) of).get(value)));
            case "LONG":
                return new Fixed(8, (value, out) -> out.putLong(((LongObjectInspector) of).get(value)));
            case "FLOAT":
                return new Fixed(4, (value, out) -> out.putFloat(((FloatObjectInspector) of).get(value)));
            case "DOUBLE":
                return new Fixed(8, (value, out) -> out.putDouble(((DoubleObjectInspector) of).get(value)));
            case "DECIMAL":
                return new Fixed(16, (value, out) -> wide(unscaled(value, of), out));
            case "DATE":
                return new Fixed(4, (value, out) -> out.putInt(Times.days(of.getPrimitiveWritableObject(value))));
            case "INTERVAL_YEAR_MONTH":
                return new Fixed(4, (value, out) ->
                        out.putInt(((HiveIntervalYearMonth) of.getPrimitiveJavaObject(value)).getTotalMonths()));
            case "INTERVAL_DAY_TIME":
                return new Fixed(16, (value, out) -> wide(Times.ofInterval(of.getPrimitiveJavaObject(value)), out));
            case "TIMESTAMP":
                return new Fixed(16, (value, out) -> wide(Times.ofTimestamp(of.getPrimitiveJavaObject(value)), out));
            case "TIMESTAMPLOCALTZ":
                return new Fixed(16, (value, out) -> wide(Times.ofInstant(of.getPrimitiveJavaObject(value)), out));
            case "CHAR":
                return new Strings(value -> ((HiveChar) of.getPrimitiveJavaObject(value)).getStrippedValue());
            case "VARCHAR":
                return new Strings(value -> ((HiveVarchar) of.getPrimitiveJavaObject(value)).getValue());
            default:
                return new Strings(value -> value instanceof String ? value : of.getPrimitiveWritableObject(value));
        }
    }

    /** For Text and BytesWritable alike. */
    static Output bytes() {
        return new Strings(value -> value);
    }

    /** Null if it has too many digits. */
    private static BigInteger unscaled(Object value, PrimitiveObjectInspector of) {
        HiveDecimal given = (HiveDecimal) of.getPrimitiveJavaObject(value);
        HiveDecimal fitted = HiveDecimal.enforcePrecisionScale(given, of.precision(), of.scale());
        return fitted == null
                ? null
                : fitted.bigDecimalValue().setScale(of.scale(), RoundingMode.HALF_UP).unscaledValue();
    }

    private static ByteBuffer wide(BigInteger value, ByteBuffer out) {
        return value == null ? null : out.putLong(value.longValue()).putLong(value.shiftRight(64).longValue());
    }

    private static Output list(ListObjectInspector of) {
        Output elements = of(of.getListElementObjectInspector());
        return new Spans(elements) {
            @Override
            boolean addMembers(Object list) throws Exception {
                int length = of.getListLength(list);
                for (int at = 0; at < length; at++) {
                    elements.add(of.getListElement(list, at));
                }
                return length >= 0;
            }
        };
    }

    private static Output map(MapObjectInspector of) {
        Output keys = of(of.getMapKeyObjectInspector());
        Output values = of(of.getMapValueObjectInspector());
        return new Spans(keys, values) {
            @Override
            boolean addMembers(Object value) throws Exception {
                Map<?, ?> map = of.getMap(value);
                if (map == null) {
                    return false;
                }
                for (Map.Entry<?, ?> entry : map.entrySet()) {
                    // Arrow has no place for a NULL key.
                    if (entry.getKey() != null && keys.addValue(entry.getKey())) {
                        keys.rows++;
                        values.add(entry.getValue());
                    }
                }
                return true;
            }
        };
    }

    /** A struct of the chosen fields. */
    static Output struct(StructObjectInspector of, List<? extends StructField> chosen) {
        Output[] fields = chosen.stream().map(field -> of(field.getFieldObjectInspector())).toArray(Output[]::new);
        return new Fields(fields, (struct, at) -> of.getStructFieldData(struct, chosen.get(at)));
    }

    private static Output union(UnionObjectInspector of) {
        List<ObjectInspector> members = of.getObjectInspectors();
        Output[] fields = new Output[members.size() + 1];
        for (int at = 0; at < fields.length; at++) {
            fields[at] = of(at == 0 ? PrimitiveObjectInspectorFactory.javaByteObjectInspector : members.get(at - 1));
        }
        return new Fields(fields, (union, at) ->
                at == 0 ? (Object) of.getTag(union) : of.getTag(union) == at - 1 ? of.getField(union) : null);
    }

    private static final class Fixed extends Output {
        interface Putter {
            /** Gives the buffer, or null if the value stands for NULL. */
            ByteBuffer put(Object value, ByteBuffer out) throws Exception;
        }

        private final byte[] zero;
        private final Putter putter;
        private final Bytes values = new Bytes();

        Fixed(int width, Putter putter) {
            this.zero = new byte[width];
            this.putter = putter;
        }

        @Override
        boolean addValue(Object value) throws Exception {
            return putter.put(value, values.room(zero.length)) != null;
        }

        @Override
        void addNull() {
            values.room(zero.length).put(zero);
        }

        @Override
        void drainValues(Reply reply) {
            reply.drain(values);
        }
    }

    private static final class Bits extends Output {
        private final BooleanObjectInspector of;
        private final BitSet values = new BitSet();

        Bits(BooleanObjectInspector of) {
            this.of = of;
        }

        @Override
        boolean addValue(Object value) {
            values.set(rows, of.get(value));
            return true;
        }

        @Override
        void addNull() {}

        @Override
        void drainValues(Reply reply) {
            drainBits(values, rows, reply);
        }
    }

    /** Offsets into its children. */
    abstract static class Spans extends Output {
        private final Output[] children;
        private final Bytes offsets = new Bytes();

        Spans(Output... children) {
            this.children = children;
            offsets.bytes.putInt(0);
        }

        abstract boolean addMembers(Object value) throws Exception;

        int end() {
            return children[0].rows;
        }

        @Override
        final boolean addValue(Object value) throws Exception {
            boolean isPresent = addMembers(value);
            if (isPresent) {
                offsets.room(4).putInt(end());
            }
            return isPresent;
        }

        @Override
        final void addNull() {
            offsets.room(4).putInt(end());
        }

        @Override
        void drainValues(Reply reply) {
            reply.drain(offsets);
            offsets.bytes.putInt(0);
            for (Output child : children) {
                child.drain(reply);
            }
        }
    }

    private static final class Strings extends Spans {
        interface Getter {
            /** Gives a String, a Text, a BytesWritable or null. */
            Object get(Object value);
        }

        private final Getter getter;
        private final Bytes text = new Bytes();

        Strings(Getter getter) {
            this.getter = getter;
        }

        @Override
        boolean addMembers(Object value) {
            Object got = getter.get(value);
            if (got instanceof String) {
                byte[] utf8 = ((String) got).getBytes(StandardCharsets.UTF_8);
                text.room(utf8.length).put(utf8);
            } else if (got != null) {
                BinaryComparable held = (BinaryComparable) got;
                text.room(held.getLength()).put(held.getBytes(), 0, held.getLength());
            }
            return got != null;
        }

        @Override
        int end() {
            return text.size();
        }

        @Override
        void drainValues(Reply reply) {
            super.drainValues(reply);
            reply.drain(text);
        }
    }

    private static final class Fields extends Output {
        interface Getter {
            Object get(Object struct, int field);
        }

        private final Output[] fields;
        private final Getter getter;

        Fields(Output[] fields, Getter getter) {
            this.fields = fields;
            this.getter = getter;
        }

        @Override
        boolean addValue(Object struct) throws Exception {
            for (int at = 0; at < fields.length; at++) {
                fields[at].add(getter.get(struct, at));
            }
            return true;
        }

        @Override
        void addNull() throws Exception {
            for (Output field : fields) {
                field.add(null);
            }
        }

        @Override
        void drainValues(Reply reply) {
            for (Output field : fields) {
                field.drain(reply);
            }
        }
    }
}
