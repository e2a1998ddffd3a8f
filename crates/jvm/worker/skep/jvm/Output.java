package skep.jvm;

import java.util.Arrays;
import java.util.BitSet;

/** An Arrow array being built from a user's objects. Each is copied at once, since its owner may use it again. */
abstract class Output {
    int rows;
    private final BitSet nulls = new BitSet();

    final void add(Object value) throws Exception {
        if (value == null || !addValue(value)) {
            nulls.set(rows);
            addNull();
        }
        rows++;
    }

    /** Writes the array, and starts the next. */
    final void drain(Reply reply) {
        int bits = nulls.isEmpty() ? 0 : rows;
        nulls.flip(0, bits);
        drainBits(nulls, bits, reply);
        drainValues(reply);
        rows = 0;
    }

    static void drainBits(BitSet bits, int count, Reply reply) {
        int length = (count + 7) / 8;
        reply.buffer(Arrays.copyOf(bits.toByteArray(), length), length);
        bits.clear();
    }

    /** False, with nothing added, if the object turns out to stand for NULL. */
    abstract boolean addValue(Object value) throws Exception;

    abstract void addNull() throws Exception;

    abstract void drainValues(Reply reply);
}
