package skep.jvm;

import java.lang.reflect.InvocationTargetException;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import org.apache.hadoop.hive.ql.exec.UDFArgumentException;
import org.apache.hadoop.hive.ql.exec.UDFArgumentLengthException;
import org.apache.hadoop.hive.ql.exec.UDFArgumentTypeException;

/** What skep is told of an exception: a status, the chain of causes, and where the last was thrown. */
final class Failure {
    static final int NONE = 0;
    private static final int THROWN = 1;
    private static final int FATAL = 2;
    private static final int NO_CLASS = 3;
    private static final int ARGUMENT_COUNT = 4;
    private static final int ARGUMENT_TYPE = 5;
    private static final int ARGUMENTS = 6;

    private static final int MOST_CAUSES = 8;
    private static final int MOST_CHARACTERS = 1000;

    private Failure() {}

    /** The class that skep asked for is missing, and not one that it needs in turn. */
    static final class NoClass extends Exception {
        private static final long serialVersionUID = 1;
    }

    static void report(Throwable thrown, Reply reply) {
        thrown.printStackTrace();
        List<Throwable> chain = new ArrayList<>();
        for (Throwable cause = thrown; cause != null && chain.size() < MOST_CAUSES; cause = cause.getCause()) {
            if (cause instanceof InvocationTargetException && cause.getCause() != null) {
                // All before it only says that a method was called.
                chain.clear();
            } else {
                chain.add(cause);
            }
        }
        StringJoiner message = new StringJoiner("; caused by ");
        for (Throwable cause : chain) {
            String text = cause.toString();
            if (!message.toString().contains(text)) {
                message.add(text.length() > MOST_CHARACTERS ? text.substring(0, MOST_CHARACTERS) + "..." : text);
            }
        }
        Throwable root = chain.get(chain.size() - 1);
        reply.start(root instanceof OutOfMemoryError ? FATAL : status(thrown));
        reply.string(message.toString()).string(place(root));
    }

    private static int status(Throwable thrown) {
        if (thrown instanceof NoClass) {
            return NO_CLASS;
        } else if (thrown instanceof UDFArgumentLengthException) {
            return ARGUMENT_COUNT;
        } else if (thrown instanceof UDFArgumentTypeException) {
            return ARGUMENT_TYPE;
        }
        return thrown instanceof UDFArgumentException ? ARGUMENTS : THROWN;
    }

    /** The innermost frame that is not Java's own. */
    private static String place(Throwable thrown) {
        for (StackTraceElement frame : thrown.getStackTrace()) {
            if (!frame.getClassName().matches("(java|jdk|sun|skep\\.jvm)\\..*")) {
                return frame.toString();
            }
        }
        return "";
    }
}
