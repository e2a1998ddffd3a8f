package skep.jvm;

import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.hadoop.hive.ql.exec.DefaultUDFMethodResolver;
import org.apache.hadoop.hive.ql.exec.UDF;
import org.apache.hadoop.hive.ql.exec.UDFArgumentException;
import org.apache.hadoop.hive.ql.udf.generic.GenericUDFUtils.ConversionHelper;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspectorFactory;
import org.apache.hadoop.hive.serde2.typeinfo.TypeInfo;
import org.apache.hadoop.hive.serde2.typeinfo.TypeInfoUtils;

/**
 * A UDF's only method, where it takes just the arguments' types. There is then nothing for Hive's bridge to choose, and
 * the bridge would first spend a second on loading every built-in.
 */
@SuppressWarnings("deprecation") // Most users' functions extend UDF.
final class Direct {
    final ObjectInspector result;
    private final UDF function;
    private final Method method;
    private final ConversionHelper conversion;

    private Direct(UDF function, Method method, ObjectInspector[] arguments) throws UDFArgumentException {
        this.function = function;
        this.method = method;
        method.setAccessible(true);
        conversion = new ConversionHelper(method, arguments);
        result = ObjectInspectorFactory.getReflectionObjectInspector(
                method.getGenericReturnType(), ObjectInspectorFactory.ObjectInspectorOptions.JAVA);
    }

    /** Null if the call is not so simple. */
    static Direct of(Class<?> type, ObjectInspector[] arguments) throws Exception {
        List<Method> methods = Arrays.stream(type.getMethods())
                .filter(method -> method.getName().equals("evaluate"))
                .collect(Collectors.toList());
        List<TypeInfo> given = Arrays.stream(arguments)
                .map(TypeInfoUtils::getTypeInfoFromObjectInspector)
                .collect(Collectors.toList());
        if (methods.size() != 1 || !given.equals(TypeInfoUtils.getParameterTypeInfos(methods.get(0), given.size()))) {
            return null;
        }
        UDF function = (UDF) Classes.make(type);
        boolean resolvesAsUsual = function.getResolver().getClass() == DefaultUDFMethodResolver.class;
        return resolvesAsUsual ? new Direct(function, methods.get(0), arguments) : null;
    }

    Object evaluate(Object[] arguments) throws ReflectiveOperationException {
        return method.invoke(function, conversion.convertIfNecessary(arguments));
    }
}
