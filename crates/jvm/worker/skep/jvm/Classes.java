package skep.jvm;

import java.lang.reflect.Constructor;
import org.apache.hadoop.hive.ql.exec.Description;
import org.apache.hadoop.hive.ql.exec.UDAF;
import org.apache.hadoop.hive.ql.exec.UDF;
import org.apache.hadoop.hive.ql.exec.WindowFunctionDescription;
import org.apache.hadoop.hive.ql.udf.UDFType;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDAFResolver;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDF;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDTF;
import org.apache.hadoop.hive.serde2.Deserializer;

/** Tells what a user's class is for. */
@SuppressWarnings("deprecation") // Hive's older base classes are those that most users extend.
final class Classes {
    /** In the order of {@code Role} in class.rs. */
    private enum Role { SCALAR, AGGREGATE, TABLE, SERDE, RANKING, OTHER }

    private Classes() {}

    private static Role role(Class<?> type) {
        if (GenericUDF.class.isAssignableFrom(type) || UDF.class.isAssignableFrom(type)) {
            return Role.SCALAR;
        } else if (GenericUDAFResolver.class.isAssignableFrom(type) || UDAF.class.isAssignableFrom(type)) {
            WindowFunctionDescription window = type.getAnnotation(WindowFunctionDescription.class);
            return window != null && window.pivotResult() ? Role.RANKING : Role.AGGREGATE;
        } else if (GenericUDTF.class.isAssignableFrom(type)) {
            return Role.TABLE;
        }
        return Deserializer.class.isAssignableFrom(type) ? Role.SERDE : Role.OTHER;
    }

    static boolean isVolatile(Class<?> type) {
        UDFType annotation = type.getAnnotation(UDFType.class);
        return annotation != null && (annotation.stateful() || !annotation.deterministic());
    }

    static void inspect(Class<?> type, Reply reply) {
        Description description = type.getAnnotation(Description.class);
        reply.integer(role(type).ordinal()).flag(isVolatile(type));
        reply.string(description == null ? "" : description.value());
        reply.string(description == null ? "" : description.extended());
    }

    static Instance instantiate(Class<?> type, Request request, Setting setting) throws Exception {
        switch (role(type)) {
            case SCALAR:
                return new Scalar(type, new Arguments(request, setting), setting);
            case AGGREGATE:
                return new Aggregate(type, new Arguments(request, setting), setting);
            case TABLE:
                return new Table(type, new Arguments(request, setting), setting);
            default:
                return new Records(type, request, setting);
        }
    }

    /** As in Hive, the constructor need not be public. */
    static Object make(Class<?> type) throws ReflectiveOperationException {
        Constructor<?> constructor = type.getDeclaredConstructor();
        constructor.setAccessible(true);
        return constructor.newInstance();
    }
}
