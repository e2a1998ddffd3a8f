package skep.jvm;

import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.LinkedHashMap;
import java.util.Map;

/** The last message from skep, read from its start onwards. wire.rs describes the layout. */
final class Request {
    ByteBuffer bytes = ByteBuffer.allocate(0);

    /** False once skep has closed the pipe. */
    boolean read(DataInputStream in) throws IOException {
        int length;
        try {
            length = Integer.reverseBytes(in.readInt());
        } catch (EOFException end) {
            return false;
        }
        if (length > bytes.capacity()) {
            bytes = ByteBuffer.allocate(length).order(ByteOrder.LITTLE_ENDIAN);
        }
        in.readFully(bytes.array(), 0, length);
        bytes.position(0);
        return true;
    }

    int integer() {
        return bytes.getInt();
    }

    boolean flag() {
        return integer() != 0;
    }

    /** Passes over a buffer, and gives where it starts, or -1 if it is empty. */
    int buffer() {
        int length = integer();
        int start = bytes.position();
        bytes.position(start + length);
        return length == 0 ? -1 : start;
    }

    String string() {
        int start = buffer();
        return start < 0 ? "" : new String(bytes.array(), start, bytes.position() - start, StandardCharsets.UTF_8);
    }

    Map<String, String> pairs() {
        Map<String, String> pairs = new LinkedHashMap<>();
        for (int count = integer(); count > 0; count--) {
            pairs.put(string(), string());
        }
        return pairs;
    }
}
