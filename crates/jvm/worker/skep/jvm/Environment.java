package skep.jvm;

import java.io.File;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TimeZone;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.ql.session.SessionState;
import org.apache.hadoop.mapred.JobConf;

/** The jars and settings of a statement. */
final class Environment {
    private static final int KEPT_LOADERS = 8;
    /** The last used last. A session has loaders of its own, so it never sees another's static fields. */
    private static final Map<String, URLClassLoader> LOADERS = new LinkedHashMap<>(16, 0.75f, true);

    final ClassLoader loader;
    final ZoneId zone;
    private final String user;
    private final Map<String, String> settings;
    private JobConf job;
    private SessionState session;

    Environment(Request request) throws IOException {
        String sessionName = request.string();
        user = request.string();
        zone = TimeZone.getTimeZone(request.string()).toZoneId();
        settings = request.pairs();
        List<URL> jars = new ArrayList<>();
        for (int count = request.integer(); count > 0; count--) {
            jars.add(new File(request.string()).toURI().toURL());
        }
        // As in Hive's tasks on YARN, added files are resources of the class path too.
        jars.add(new File("").getAbsoluteFile().toURI().toURL());
        loader = loader(sessionName, jars);
    }

    private static synchronized ClassLoader loader(String sessionName, List<URL> jars) {
        URL[] urls = jars.toArray(new URL[0]);
        ClassLoader loader = LOADERS.computeIfAbsent(sessionName + jars, key -> new URLClassLoader(urls));
        if (LOADERS.size() > KEPT_LOADERS) {
            // It is not closed, since instances may still use it.
            LOADERS.remove(LOADERS.keySet().iterator().next());
        }
        return loader;
    }

    Class<?> load(String name) throws Failure.NoClass {
        try {
            return Class.forName(name, false, loader);
        } catch (ClassNotFoundException missing) {
            throw new Failure.NoClass();
        }
    }

    synchronized JobConf job() {
        if (job == null) {
            job = new JobConf();
            fill(job);
        }
        return job;
    }

    synchronized SessionState session() {
        if (session == null) {
            HiveConf configuration = new HiveConf();
            session = new SessionState(configuration, user);
            fill(configuration);
        }
        return session;
    }

    private void fill(Configuration configuration) {
        configuration.setClassLoader(loader);
        settings.forEach(configuration::set);
    }
}
