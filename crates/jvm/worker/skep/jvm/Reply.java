package skep.jvm;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;

/** The next message to skep. wire.rs describes the layout. */
final class Reply extends Bytes {
    private static final int LENGTH_BYTES = 4;
    private static final int ALIGNMENT = 16;

    void start(int status) {
        bytes.position(LENGTH_BYTES);
        integer(status);
    }

    Reply integer(int value) {
        room(4).putInt(value);
        return this;
    }

    Reply flag(boolean value) {
        return integer(value ? 1 : 0);
    }

    Reply buffer(byte[] contents, int length) {
        integer(length);
        room(ALIGNMENT).position(size() + Math.floorMod(LENGTH_BYTES - size(), ALIGNMENT));
        room(length).put(contents, 0, length);
        return this;
    }

    /** Leaves the source empty. */
    void drain(Bytes source) {
        buffer(source.bytes.array(), source.size());
        source.bytes.position(0);
    }

    Reply string(String text) {
        byte[] utf8 = text.getBytes(StandardCharsets.UTF_8);
        return buffer(utf8, utf8.length);
    }

    void send(OutputStream out) throws IOException {
        out.write(bytes.putInt(0, size() - LENGTH_BYTES).array(), 0, size());
    }
}
