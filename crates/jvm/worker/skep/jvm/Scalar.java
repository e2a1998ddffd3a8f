package skep.jvm;

import org.apache.hadoop.hive.ql.udf.generic.GenericUDF;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDFBridge;
import org.apache.hadoop.hive.serde2.objectinspector.ConstantObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspector;

/** A GenericUDF, or a UDF behind Hive's own bridge, which chooses among its methods and converts their arguments. */
final class Scalar implements Instance {
    private final GenericUDF function;
    private final Arguments arguments;
    private final GenericUDF.DeferredObject[] deferred;
    private final ObjectInspector result;
    /** If it is, Hive takes the inspector's value and never evaluates. */
    private final boolean isConstant;
    private final Output results;
    private Object[] current;

    Scalar(Class<?> type, Arguments arguments, Setting setting) throws Exception {
        this.arguments = arguments;
        function = GenericUDF.class.isAssignableFrom(type)
                ? (GenericUDF) Classes.make(type)
                : new GenericUDFBridge(arguments.function, false, type.getName());
        setting.configure(function, function::configure);
        result = function.initialize(arguments.inspectors.clone());
        isConstant = result instanceof ConstantObjectInspector && !Classes.isVolatile(type);
        results = Outputs.of(result);
        deferred = new GenericUDF.DeferredObject[arguments.inspectors.length];
        for (int at = 0; at < deferred.length; at++) {
            deferred[at] = new Argument(at);
        }
    }

    @Override
    public void describe(Reply reply) {
        reply.string(result.getTypeName());
    }

    @Override
    public void run(Step step, Request request, Reply reply) throws Exception {
        int rows = arguments.load(request);
        for (int row = 0; row < rows; row++) {
            current = arguments.get(row);
            results.add(isConstant
                    ? ((ConstantObjectInspector) result).getWritableConstantValue()
                    : function.evaluate(deferred));
        }
        results.drain(reply);
    }

    @Override
    public void close() throws Exception {
        function.close();
    }

    private final class Argument implements GenericUDF.DeferredObject {
        private final int position;

        Argument(int position) {
            this.position = position;
        }

        @Override
        public void prepare(int version) {}

        @Override
        public Object get() {
            return current[position];
        }
    }
}
