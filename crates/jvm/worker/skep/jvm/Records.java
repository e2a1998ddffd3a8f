package skep.jvm;

import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.serde2.AbstractSerDe;
import org.apache.hadoop.hive.serde2.Deserializer;
import org.apache.hadoop.hive.serde2.Serializer;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.StructField;
import org.apache.hadoop.hive.serde2.objectinspector.StructObjectInspector;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.Writable;

/** A SerDe, whose records are Text or BytesWritable. */
final class Records implements Instance {
    private final Deserializer serde;
    private final StructObjectInspector row;
    private final Setting setting;

    Records(Class<?> type, Request request, Setting setting) throws Exception {
        this.setting = setting;
        Properties properties = new Properties();
        properties.putAll(request.pairs());
        serde = (Deserializer) Classes.make(type);
        Configuration configuration = setting.environment.job();
        if (serde instanceof AbstractSerDe) {
            ((AbstractSerDe) serde).initialize(configuration, properties, null);
        } else {
            // Hive 4 no longer has this method.
            type.getMethod("initialize", Configuration.class, Properties.class)
                    .invoke(serde, configuration, properties);
        }
        row = (StructObjectInspector) serde.getObjectInspector();
    }

    @Override
    public void describe(Reply reply) {
        reply.integer(row.getAllStructFieldRefs().size());
        for (StructField field : row.getAllStructFieldRefs()) {
            Types.write(field.getFieldObjectInspector(), reply.string(field.getFieldName()));
            reply.string(field.getFieldComment() == null ? "" : field.getFieldComment());
        }
        reply.flag(writesBytes());
    }

    private boolean writesBytes() {
        try {
            return serde instanceof Serializer && ((Serializer) serde).getSerializedClass() == BytesWritable.class;
        } catch (UnsupportedOperationException onlyReads) {
            return false;
        }
    }

    @Override
    public void run(Step step, Request request, Reply reply) throws Exception {
        if (step == Step.DECODE) {
            decode(request, reply);
        } else {
            encode(request, reply);
        }
    }

    /** Takes the positions of the wanted columns, whether the records are bytes, and the records. */
    private void decode(Request request, Reply reply) throws Exception {
        List<StructField> wanted = new ArrayList<>();
        for (int count = request.integer(); count > 0; count--) {
            wanted.add(row.getAllStructFieldRefs().get(request.integer()));
        }
        Input records = request.flag() ? Inputs.binary() : Inputs.text(true);
        Output rows = Outputs.struct(row, wanted);
        int count = request.integer();
        records.load(request);
        for (int record = 0; record < count; record++) {
            rows.add(serde.deserialize((Writable) records.get(record)));
        }
        rows.drain(reply);
    }

    /** Takes the type of a struct, and rows of that type. */
    private void encode(Request request, Reply reply) throws Exception {
        if (!(serde instanceof Serializer)) {
            throw new UnsupportedOperationException("It can only read");
        }
        ObjectInspector inspector = Types.read(request);
        Input rows = Inputs.of(inspector, false, setting.environment.zone);
        Output records = Outputs.bytes();
        int count = request.integer();
        rows.load(request);
        for (int at = 0; at < count; at++) {
            records.add(((Serializer) serde).serialize(rows.get(at), inspector));
        }
        records.drain(reply);
    }
}
