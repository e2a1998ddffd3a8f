package skep.jvm;

import java.io.IOException;
import java.io.InputStream;
import java.util.Scanner;
import java.util.function.Consumer;
import org.apache.hadoop.hive.ql.exec.MapredContext;
import org.apache.hadoop.hive.ql.session.SessionState;
import org.apache.hadoop.mapred.Reporter;

/**
 * What a class finds on its thread: the loader of its jars, Hive's MapredContext and Hive's SessionState.
 *
 * <p>The last two take a second to make, so only a class that names them gets them. Hive too leaves either null at
 * times.
 */
final class Setting {
    interface Work {
        void run() throws Exception;
    }

    private static final ClassValue<String> CLASS_FILES = new ClassValue<String>() {
        @Override
        protected String computeValue(Class<?> type) {
            if (type == null || type.getName().matches("java\\..*|.*\\.generic\\.Generic(UDF|UDTF|UDAFEvaluator)")) {
                return "";
            }
            try (InputStream file = type.getResourceAsStream("/" + type.getName().replace('.', '/') + ".class")) {
                String own = file == null ? "" : new Scanner(file, "ISO-8859-1").useDelimiter("\\A").next();
                return type.getSuperclass() == null ? own : own + get(type.getSuperclass());
            } catch (IOException unreadable) {
                throw new IllegalStateException(unreadable);
            }
        }
    };

    final Environment environment;
    /** As in Hive, nothing is configured while a statement is compiled. */
    private final boolean forRows;
    private boolean hasSession;
    private boolean hasContext;

    Setting(Environment environment, Class<?> type, boolean forRows) {
        this.environment = environment;
        this.forRows = forRows;
        hasSession = namesSession(type);
    }

    private static boolean namesSession(Class<?> type) {
        return CLASS_FILES.get(type).contains("hive/ql/session/SessionState");
    }

    void run(Work work) throws Exception {
        Thread.currentThread().setContextClassLoader(environment.loader);
        try {
            if (hasSession) {
                SessionState.setCurrentSessionState(environment.session());
            }
            if (hasContext) {
                context();
            }
            work.run();
        } finally {
            if (hasContext) {
                MapredContext.close();
            }
            if (hasSession) {
                SessionState.detachSession();
            }
            Thread.interrupted();
        }
    }

    /** Readies a function, or an aggregate's evaluator, to be initialized. */
    void configure(Object function, Consumer<MapredContext> configure) {
        if (!hasSession && namesSession(function.getClass())) {
            hasSession = true;
            SessionState.setCurrentSessionState(environment.session());
        }
        if (forRows && CLASS_FILES.get(function.getClass()).contains("hive/ql/exec/MapredContext")) {
            hasContext = true;
            configure.accept(context());
        }
    }

    private MapredContext context() {
        MapredContext context = MapredContext.init(true, environment.job());
        context.setReporter(Reporter.NULL);
        return context;
    }
}
