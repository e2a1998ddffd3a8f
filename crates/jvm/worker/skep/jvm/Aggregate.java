package skep.jvm;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Properties;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.ql.exec.UDAF;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDAFBridge;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDAFEvaluator;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDAFEvaluator.Mode;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDAFParameterInfo;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDAFResolver;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDAFResolver2;
import org.apache.hadoop.hive.ql.udf.generic.SimpleGenericUDAFParameterInfo;
import org.apache.hadoop.hive.serde2.AbstractSerDe;
import org.apache.hadoop.hive.serde2.lazybinary.LazyBinarySerDe;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspectorFactory;
import org.apache.hadoop.hive.serde2.objectinspector.StructField;
import org.apache.hadoop.hive.serde2.objectinspector.StructObjectInspector;
import org.apache.hadoop.io.Writable;

/**
 * A GenericUDAF, or a UDAF behind Hive's bridge, in the modes that Hive would use. With DISTINCT or over a window that
 * is COMPLETE. Otherwise it is PARTIAL1 and then FINAL.
 *
 * <p>Partial results travel in LazyBinarySerDe's form, since {@code merge} is often written for that one's objects.
 */
@SuppressWarnings("deprecation") // The evaluator's own methods take the deprecated type of buffer.
final class Aggregate implements Instance {
    private final Arguments arguments;
    private final GenericUDAFEvaluator last;
    private final ObjectInspector result;
    private final Output results;
    /** Null in COMPLETE mode. */
    private final Partial partial;

    Aggregate(Class<?> type, Arguments arguments, Setting setting) throws Exception {
        this.arguments = arguments;
        boolean isComplete = arguments.isDistinct || arguments.isOverWindow;
        partial = isComplete ? null : new Partial(evaluator(type, setting));
        last = evaluator(type, setting);
        result = isComplete
                ? last.init(Mode.COMPLETE, arguments.inspectors.clone())
                : last.init(Mode.FINAL, new ObjectInspector[] {partial.field.getFieldObjectInspector()});
        results = Outputs.of(result);
    }

    private GenericUDAFEvaluator evaluator(Class<?> type, Setting setting) throws Exception {
        Object resolver = Classes.make(type);
        if (resolver instanceof UDAF) {
            resolver = new GenericUDAFBridge((UDAF) resolver);
        }
        GenericUDAFParameterInfo call = new SimpleGenericUDAFParameterInfo(
                arguments.inspectors.clone(), arguments.isOverWindow, arguments.isDistinct, arguments.isStar);
        GenericUDAFEvaluator evaluator = resolver instanceof GenericUDAFResolver2
                ? ((GenericUDAFResolver2) resolver).getEvaluator(call)
                : ((GenericUDAFResolver) resolver).getEvaluator(call.getParameters());
        setting.configure(evaluator, evaluator::configure);
        return evaluator;
    }

    @Override
    public void describe(Reply reply) {
        Types.write(result, reply);
    }

    @Override
    public void run(Step step, Request request, Reply reply) throws Exception {
        if (step == Step.ROWS) {
            partial.iterate(request);
        } else if (step == Step.PARTIALS) {
            partial.drain(reply);
        } else {
            finish(request);
            results.drain(reply);
        }
    }

    /** Takes the offsets of some groups, and all their rows or partial results. */
    private void finish(Request request) throws Exception {
        int groups = request.integer();
        int offsets = request.buffer();
        if (partial == null) {
            arguments.load(request);
        } else {
            request.integer();
            partial.received.load(request);
        }
        for (int group = 0; group < groups; group++) {
            GenericUDAFEvaluator.AggregationBuffer buffer = last.getNewAggregationBuffer();
            int end = request.bytes.getInt(offsets + 4 * group + 4);
            for (int row = request.bytes.getInt(offsets + 4 * group); row < end; row++) {
                if (partial == null) {
                    last.iterate(buffer, arguments.get(row));
                } else {
                    last.merge(buffer, partial.get(row));
                }
            }
            results.add(last.terminate(buffer));
        }
    }

    @Override
    public void close() throws Exception {
        last.close();
        if (partial != null) {
            partial.evaluator.close();
        }
    }

    private final class Partial {
        final GenericUDAFEvaluator evaluator;
        final StructField field;
        final Input received = Inputs.binary();
        private final List<GenericUDAFEvaluator.AggregationBuffer> buffers = new ArrayList<>();
        private final AbstractSerDe serde = new LazyBinarySerDe();
        private final StructObjectInspector written;
        private final StructObjectInspector read;
        private final Output serialized = Outputs.bytes();

        Partial(GenericUDAFEvaluator evaluator) throws Exception {
            this.evaluator = evaluator;
            ObjectInspector state = evaluator.init(Mode.PARTIAL1, arguments.inspectors.clone());
            written = ObjectInspectorFactory.getStandardStructObjectInspector(
                    Collections.singletonList("state"), Collections.singletonList(state));
            Properties properties = new Properties();
            properties.setProperty("columns", "state");
            properties.setProperty("columns.types", state.getTypeName());
            serde.initialize(new Configuration(false), properties, null);
            read = (StructObjectInspector) serde.getObjectInspector();
            field = read.getAllStructFieldRefs().get(0);
        }

        /** Takes the number of each row's group, and the rows. */
        void iterate(Request request) throws Exception {
            int groups = request.buffer();
            int rows = arguments.load(request);
            for (int row = 0; row < rows; row++) {
                int group = request.bytes.getInt(groups + 4 * row);
                while (buffers.size() <= group) {
                    buffers.add(null);
                }
                if (buffers.get(group) == null) {
                    buffers.set(group, evaluator.getNewAggregationBuffer());
                }
                evaluator.iterate(buffers.get(group), arguments.get(row));
            }
        }

        /** Gives each group's partial result, or NULL if it has had no rows, and forgets them. */
        void drain(Reply reply) throws Exception {
            for (GenericUDAFEvaluator.AggregationBuffer buffer : buffers) {
                serialized.add(buffer == null
                        ? null
                        : serde.serialize(new Object[] {evaluator.terminatePartial(buffer)}, written));
            }
            serialized.drain(reply.integer(buffers.size()));
            buffers.clear();
        }

        Object get(int row) throws Exception {
            return read.getStructFieldData(serde.deserialize((Writable) received.get(row)), field);
        }
    }
}
