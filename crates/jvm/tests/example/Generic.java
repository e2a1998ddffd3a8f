package example;

import java.util.StringJoiner;
import org.apache.hadoop.hive.ql.exec.MapredContext;
import org.apache.hadoop.hive.ql.exec.UDFArgumentException;
import org.apache.hadoop.hive.ql.exec.UDFArgumentLengthException;
import org.apache.hadoop.hive.ql.metadata.HiveException;
import org.apache.hadoop.hive.ql.session.SessionState;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDF;
import org.apache.hadoop.hive.serde2.SerDeUtils;
import org.apache.hadoop.hive.serde2.objectinspector.ConstantObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspectorUtils;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspectorUtils.ObjectInspectorCopyOption;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.PrimitiveObjectInspectorFactory;

/** Functions that extend GenericUDF. */
public final class Generic {
    private Generic() {}

    /** One that gives a string, unless it says otherwise. */
    abstract static class Base extends GenericUDF {
        transient ObjectInspector[] inspectors;

        @Override
        public ObjectInspector initialize(ObjectInspector[] arguments) throws UDFArgumentException {
            inspectors = arguments;
            return PrimitiveObjectInspectorFactory.javaStringObjectInspector;
        }

        @Override
        public String getDisplayString(String[] children) {
            return getStandardDisplayString("example", children);
        }
    }

    /** Each argument's type and value, as Java sees them. */
    public static class Spell extends Base {
        @Override
        public Object evaluate(DeferredObject[] arguments) throws HiveException {
            StringJoiner spelled = new StringJoiner(" | ");
            for (int at = 0; at < arguments.length; at++) {
                ObjectInspector inspector = inspectors[at];
                Object value = arguments[at].get();
                String constant = inspector instanceof ConstantObjectInspector ? "constant " : "";
                boolean isPlain = inspector.getCategory() == ObjectInspector.Category.PRIMITIVE;
                Object text = isPlain
                        ? ObjectInspectorUtils.copyToStandardObject(
                                value, inspector, ObjectInspectorCopyOption.WRITABLE)
                        : SerDeUtils.getJSONString(value, inspector);
                spelled.add(constant + inspector.getTypeName() + " " + text);
            }
            return spelled.toString();
        }
    }

    /** Its argument, as Java's objects in place of writables. */
    public static class Echo extends Base {
        @Override
        public ObjectInspector initialize(ObjectInspector[] arguments) throws UDFArgumentException {
            if (arguments.length != 1) {
                throw new UDFArgumentLengthException("it takes one argument");
            }
            super.initialize(arguments);
            return ObjectInspectorUtils.getStandardObjectInspector(arguments[0], ObjectInspectorCopyOption.JAVA);
        }

        @Override
        public Object evaluate(DeferredObject[] arguments) throws HiveException {
            return ObjectInspectorUtils.copyToStandardJavaObject(arguments[0].get(), inspectors[0]);
        }
    }

    /** The setting example.greeting, before its argument. */
    public static class Greet extends Base {
        private String greeting = "unconfigured";

        @Override
        public void configure(MapredContext context) {
            greeting = context.getJobConf().get("example.greeting");
        }

        @Override
        public Object evaluate(DeferredObject[] arguments) throws HiveException {
            return greeting + " " + arguments[0].get();
        }
    }

    /** The setting that its argument names. */
    public static class OfSession extends Base {
        @Override
        public Object evaluate(DeferredObject[] arguments) throws HiveException {
            return SessionState.get().getConf().get(arguments[0].get().toString());
        }
    }
}
