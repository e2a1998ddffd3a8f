package example;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.apache.hadoop.hive.ql.exec.UDAF;
import org.apache.hadoop.hive.ql.exec.UDAFEvaluator;
import org.apache.hadoop.hive.ql.metadata.HiveException;
import org.apache.hadoop.hive.ql.udf.generic.AbstractGenericUDAFResolver;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDAFEvaluator;
import org.apache.hadoop.hive.serde2.lazybinary.LazyBinaryStruct;
import org.apache.hadoop.hive.serde2.objectinspector.ConstantObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.ListObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspectorFactory;
import org.apache.hadoop.hive.serde2.objectinspector.PrimitiveObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.StructObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.PrimitiveObjectInspectorFactory;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.PrimitiveObjectInspectorUtils;
import org.apache.hadoop.hive.serde2.typeinfo.TypeInfo;

/** An aggregate of each kind. */
@SuppressWarnings("deprecation")
public final class Aggregates {
    private Aggregates() {}

    /** joined(value, separator): the values in order, NULL among them. The separator is a constant. */
    public static class Joined extends AbstractGenericUDAFResolver {
        @Override
        public GenericUDAFEvaluator getEvaluator(TypeInfo[] types) {
            return new Joiner();
        }
    }

    public static class Joiner extends GenericUDAFEvaluator {
        private transient PrimitiveObjectInspector value;
        private transient ListObjectInspector merged;
        private transient String separator;

        static class Buffer extends AbstractAggregationBuffer {
            final List<String> values = new ArrayList<>();
            String separator = "";
        }

        @Override
        public ObjectInspector init(Mode mode, ObjectInspector[] arguments) throws HiveException {
            super.init(mode, arguments);
            if (mode == Mode.PARTIAL1 || mode == Mode.COMPLETE) {
                value = (PrimitiveObjectInspector) arguments[0];
                separator = arguments.length > 1
                        ? ((ConstantObjectInspector) arguments[1]).getWritableConstantValue().toString()
                        : ",";
            } else {
                StructObjectInspector partial = (StructObjectInspector) arguments[0];
                merged = (ListObjectInspector) partial.getStructFieldRef("members").getFieldObjectInspector();
            }
            ObjectInspector string = PrimitiveObjectInspectorFactory.javaStringObjectInspector;
            return mode == Mode.FINAL || mode == Mode.COMPLETE
                    ? string
                    : ObjectInspectorFactory.getStandardStructObjectInspector(
                            Arrays.asList("separator", "members"),
                            Arrays.asList(string, ObjectInspectorFactory.getStandardListObjectInspector(string)));
        }

        @Override
        public AggregationBuffer getNewAggregationBuffer() {
            return new Buffer();
        }

        @Override
        public void reset(AggregationBuffer buffer) {
            ((Buffer) buffer).values.clear();
        }

        @Override
        public void iterate(AggregationBuffer buffer, Object[] row) {
            ((Buffer) buffer).separator = separator;
            ((Buffer) buffer).values.add(String.valueOf(PrimitiveObjectInspectorUtils.getString(row[0], value)));
        }

        @Override
        public Object terminatePartial(AggregationBuffer buffer) {
            return new Object[] {((Buffer) buffer).separator, ((Buffer) buffer).values};
        }

        /** Like many, it counts on the class of the partial result. */
        @Override
        public void merge(AggregationBuffer buffer, Object partial) {
            LazyBinaryStruct struct = (LazyBinaryStruct) partial;
            for (Object member : merged.getList(struct.getField(1))) {
                ((Buffer) buffer).separator = struct.getField(0).toString();
                ((Buffer) buffer).values.add(member.toString());
            }
        }

        @Override
        public Object terminate(AggregationBuffer buffer) {
            Collections.sort(((Buffer) buffer).values);
            return "<" + String.join(((Buffer) buffer).separator, ((Buffer) buffer).values) + ">";
        }
    }

    public static class Mean extends UDAF {
        public static class State {
            long count;
            double sum;
        }

        public static class Evaluator implements UDAFEvaluator {
            private State state = new State();

            @Override
            public void init() {
                state = new State();
            }

            public boolean iterate(Double value) {
                if (value != null) {
                    state.count++;
                    state.sum += value;
                }
                return true;
            }

            public State terminatePartial() {
                return state.count == 0 ? null : state;
            }

            public boolean merge(State other) {
                if (other != null) {
                    state.count += other.count;
                    state.sum += other.sum;
                }
                return true;
            }

            public Double terminate() {
                return state.count == 0 ? null : state.sum / state.count;
            }
        }
    }
}
