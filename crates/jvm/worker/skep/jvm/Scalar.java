package skep.jvm;

import org.apache.hadoop.hive.ql.udf.generic.GenericUDF;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDFBridge;
import org.apache.hadoop.hive.serde2.objectinspector.ConstantObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspector;

/** A GenericUDF, or a UDF: {@link Direct} or behind Hive's own bridge, which chooses among its methods. */
final class Scalar implements Instance {
    private interface Evaluator {
        Object evaluate(Object[] arguments) throws Exception;
    }

    private final Arguments arguments;
    private final Output results;
    private GenericUDF generic;
    private ObjectInspector result;
    private Evaluator evaluator;

    Scalar(Class<?> type, Arguments arguments, Setting setting) throws Exception {
        this.arguments = arguments;
        boolean isGeneric = GenericUDF.class.isAssignableFrom(type);
        Direct direct = isGeneric ? null : Direct.of(type, arguments.inspectors);
        if (direct != null) {
            result = direct.result;
            evaluator = direct::evaluate;
        } else {
            generic = isGeneric
                    ? (GenericUDF) Classes.make(type)
                    : new GenericUDFBridge(arguments.function, false, type.getName());
            setting.configure(generic, generic::configure);
            result = generic.initialize(arguments.inspectors.clone());
            evaluator = deferring();
        }
        // Hive then never evaluates.
        if (result instanceof ConstantObjectInspector && !Classes.isVolatile(type)) {
            evaluator = values -> ((ConstantObjectInspector) result).getWritableConstantValue();
        }
        results = Outputs.of(result);
    }

    private Evaluator deferring() {
        GenericUDF.DeferredObject[] deferred = new GenericUDF.DeferredObject[arguments.inspectors.length];
        return values -> {
            for (int at = 0; at < values.length; at++) {
                deferred[at] = new GenericUDF.DeferredJavaObject(values[at]);
            }
            return generic.evaluate(deferred);
        };
    }

    @Override
    public void describe(Reply reply) {
        Types.write(result, reply);
    }

    @Override
    public void run(Step step, Request request, Reply reply) throws Exception {
        int rows = arguments.load(request);
        for (int row = 0; row < rows; row++) {
            results.add(evaluator.evaluate(arguments.get(row)));
        }
        results.drain(reply);
    }

    @Override
    public void close() throws Exception {
        if (generic != null) {
            generic.close();
        }
    }
}
