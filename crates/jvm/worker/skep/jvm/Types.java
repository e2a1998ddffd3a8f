package skep.jvm;

import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.hive.serde2.objectinspector.ListObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.MapObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.StructField;
import org.apache.hadoop.hive.serde2.objectinspector.StructObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.UnionObjectInspector;
import org.apache.hadoop.hive.serde2.typeinfo.TypeInfo;
import org.apache.hadoop.hive.serde2.typeinfo.TypeInfoFactory;
import org.apache.hadoop.hive.serde2.typeinfo.TypeInfoUtils;

/** Types in messages. types.rs describes the layout. */
final class Types {
    private Types() {}

    /** Gives the type's standard writable inspector. */
    static ObjectInspector read(Request request) {
        return TypeInfoUtils.getStandardWritableObjectInspectorFromTypeInfo(type(request));
    }

    static void write(ObjectInspector inspector, Reply reply) {
        switch (inspector.getCategory()) {
            case PRIMITIVE:
                reply.string(inspector.getTypeName());
                break;
            case LIST:
                write(((ListObjectInspector) inspector).getListElementObjectInspector(), reply.string("array"));
                break;
            case MAP:
                write(((MapObjectInspector) inspector).getMapKeyObjectInspector(), reply.string("map"));
                write(((MapObjectInspector) inspector).getMapValueObjectInspector(), reply);
                break;
            case STRUCT:
                List<? extends StructField> fields = ((StructObjectInspector) inspector).getAllStructFieldRefs();
                reply.string("struct").integer(fields.size());
                fields.forEach(field -> write(field.getFieldObjectInspector(), reply.string(field.getFieldName())));
                break;
            default:
                List<ObjectInspector> members = ((UnionObjectInspector) inspector).getObjectInspectors();
                reply.string("uniontype").integer(members.size());
                members.forEach(member -> write(member, reply));
        }
    }

    private static TypeInfo type(Request request) {
        String name = request.string();
        List<String> names = new ArrayList<>();
        List<TypeInfo> members = new ArrayList<>();
        switch (name) {
            case "array":
                return TypeInfoFactory.getListTypeInfo(type(request));
            case "map":
                return TypeInfoFactory.getMapTypeInfo(type(request), type(request));
            case "struct":
                for (int count = request.integer(); count > 0; count--) {
                    names.add(request.string());
                    members.add(type(request));
                }
                return TypeInfoFactory.getStructTypeInfo(names, members);
            case "uniontype":
                for (int count = request.integer(); count > 0; count--) {
                    members.add(type(request));
                }
                return TypeInfoFactory.getUnionTypeInfo(members);
            default:
                return TypeInfoUtils.getTypeInfoFromTypeString(name);
        }
    }
}
