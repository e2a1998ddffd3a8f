package skep.jvm;

import java.lang.reflect.Constructor;
import java.lang.reflect.Method;
import java.math.BigInteger;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import org.apache.hadoop.hive.common.type.HiveIntervalDayTime;
import org.apache.hadoop.hive.serde2.io.HiveIntervalDayTimeWritable;
import org.apache.hadoop.hive.serde2.objectinspector.PrimitiveObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.PrimitiveObjectInspectorFactory;

/**
 * Between days or nanoseconds and Hive's writables. Their classes are found by reflection, since Hive 2 holds a
 * java.sql.Timestamp, in the JVM's zone, where later releases have classes of their own.
 */
final class Times {
    private static final BigInteger BILLION = BigInteger.valueOf(1_000_000_000);
    private static final PrimitiveObjectInspector DATES = PrimitiveObjectInspectorFactory.writableDateObjectInspector;
    private static final PrimitiveObjectInspector TIMESTAMPS =
            PrimitiveObjectInspectorFactory.writableTimestampObjectInspector;
    private static final boolean IS_HIVE_2 = TIMESTAMPS.getJavaPrimitiveClass() == java.sql.Timestamp.class;

    private static final Constructor<?> NEW_DATE;
    private static final Constructor<?> NEW_TIMESTAMP;
    private static final Method GET_DAYS;
    private static final Method OF_EPOCH_SECOND;
    private static final Method TO_EPOCH_SECOND;
    private static final Method GET_NANOS;
    private static final Constructor<?> NEW_ZONED;
    private static final Constructor<?> NEW_ZONED_WRITABLE;
    private static final Method GET_ZONED;

    static {
        try {
            Class<?> timestamp = TIMESTAMPS.getJavaPrimitiveClass();
            NEW_DATE = DATES.getPrimitiveWritableClass().getConstructor(int.class);
            GET_DAYS = DATES.getPrimitiveWritableClass().getMethod("getDays");
            NEW_TIMESTAMP = TIMESTAMPS.getPrimitiveWritableClass().getConstructor(timestamp);
            GET_NANOS = timestamp.getMethod("getNanos");
            OF_EPOCH_SECOND = IS_HIVE_2 ? null : timestamp.getMethod("ofEpochSecond", long.class, int.class);
            TO_EPOCH_SECOND = IS_HIVE_2 ? null : timestamp.getMethod("toEpochSecond");
            Class<?> zoned = IS_HIVE_2 ? null : Class.forName("org.apache.hadoop.hive.common.type.TimestampTZ");
            NEW_ZONED = IS_HIVE_2 ? null : zoned.getConstructor(ZonedDateTime.class);
            GET_ZONED = IS_HIVE_2 ? null : zoned.getMethod("getZonedDateTime");
            NEW_ZONED_WRITABLE = IS_HIVE_2
                    ? null
                    : Class.forName("org.apache.hadoop.hive.serde2.io.TimestampLocalTZWritable").getConstructor(zoned);
        } catch (ReflectiveOperationException unknown) {
            throw new IllegalStateException("These jars are not those of Hive 2.3, 3.1 or 4", unknown);
        }
    }

    private Times() {}

    static Object date(int days) throws ReflectiveOperationException {
        return NEW_DATE.newInstance(days);
    }

    static int days(Object writable) throws ReflectiveOperationException {
        return (Integer) GET_DAYS.invoke(writable);
    }

    static Object timestamp(BigInteger nanoseconds) throws ReflectiveOperationException {
        Instant time = split(nanoseconds);
        return NEW_TIMESTAMP.newInstance(IS_HIVE_2
                ? java.sql.Timestamp.valueOf(LocalDateTime.ofInstant(time, ZoneOffset.UTC))
                : OF_EPOCH_SECOND.invoke(null, time.getEpochSecond(), time.getNano()));
    }

    static Object instant(BigInteger nanoseconds, ZoneId zone) throws ReflectiveOperationException {
        return NEW_ZONED_WRITABLE.newInstance(NEW_ZONED.newInstance(split(nanoseconds).atZone(zone)));
    }

    static Object interval(BigInteger nanoseconds) {
        BigInteger[] parts = nanoseconds.divideAndRemainder(BILLION);
        return new HiveIntervalDayTimeWritable(new HiveIntervalDayTime(parts[0].longValue(), parts[1].intValue()));
    }

    static BigInteger ofTimestamp(Object time) throws ReflectiveOperationException {
        long seconds = IS_HIVE_2
                ? ((java.sql.Timestamp) time).toLocalDateTime().toEpochSecond(ZoneOffset.UTC)
                : (Long) TO_EPOCH_SECOND.invoke(time);
        return join(seconds, (Integer) GET_NANOS.invoke(time));
    }

    static BigInteger ofInstant(Object time) throws ReflectiveOperationException {
        ZonedDateTime zoned = (ZonedDateTime) GET_ZONED.invoke(time);
        return join(zoned.toEpochSecond(), zoned.getNano());
    }

    static BigInteger ofInterval(Object interval) {
        return join(((HiveIntervalDayTime) interval).getTotalSeconds(), ((HiveIntervalDayTime) interval).getNanos());
    }

    private static Instant split(BigInteger nanoseconds) {
        BigInteger[] parts = nanoseconds.divideAndRemainder(BILLION);
        return Instant.ofEpochSecond(parts[0].longValue(), parts[1].longValue());
    }

    private static BigInteger join(long seconds, int nanoseconds) {
        return BigInteger.valueOf(seconds).multiply(BILLION).add(BigInteger.valueOf(nanoseconds));
    }
}
