package skep.jvm;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Little-endian bytes that grow. */
class Bytes {
    private static final int MOST = Integer.MAX_VALUE - 16;

    ByteBuffer bytes = ByteBuffer.allocate(64).order(ByteOrder.LITTLE_ENDIAN);

    /** The buffer to append to, with room for so many more. */
    final ByteBuffer room(int count) {
        if (bytes.remaining() < count) {
            long needed = (long) size() + count;
            if (needed > MOST) {
                throw new IllegalStateException("The results for one batch of rows take over 2 GiB");
            }
            ByteBuffer larger = ByteBuffer.allocate((int) Math.min(needed * 2, MOST)).order(ByteOrder.LITTLE_ENDIAN);
            bytes = larger.put(bytes.array(), 0, size());
        }
        return bytes;
    }

    final int size() {
        return bytes.position();
    }
}
