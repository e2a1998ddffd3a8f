package skep.jvm;

import java.nio.ByteBuffer;

/** An Arrow array inside a request, whose values it gives as Hive's standard writable objects. */
abstract class Input {
    ByteBuffer bytes;
    private int validity;

    final void load(Request request) {
        bytes = request.bytes;
        validity = request.buffer();
        loadValues(request);
    }

    final Object get(int row) throws Exception {
        return validity < 0 || bit(validity, row) ? value(row) : null;
    }

    final boolean bit(int buffer, int row) {
        return (bytes.get(buffer + (row >> 3)) >> (row & 7) & 1) != 0;
    }

    abstract void loadValues(Request request);

    abstract Object value(int row) throws Exception;
}
