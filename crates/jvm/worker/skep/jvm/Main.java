package skep.jvm;

import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;

/**
 * The JVM's side of skep. Each line on stdin names a pair of pipes in the given directory, which a thread then serves.
 * So nothing that users' code prints can reach the exchange. When stdin ends, skep has gone, and the JVM goes too.
 */
public final class Main {
    private static final String[] REQUIRED = {
        "org.apache.hadoop.hive.ql.udf.generic.GenericUDF",
        "org.apache.hadoop.io.Text",
        "org.apache.hadoop.mapred.JobConf",
    };

    private Main() {}

    public static void main(String[] arguments) throws IOException {
        File directory = new File(arguments[0]);
        BufferedReader names = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        System.setIn(new ByteArrayInputStream(new byte[0]));
        for (String name : REQUIRED) {
            if (ClassLoader.getSystemResource(name.replace('.', '/') + ".class") == null) {
                System.err.println("The class " + name + " is not among Hive's and Hadoop's jars");
                Runtime.getRuntime().halt(1);
            }
        }
        try {
            for (String name = names.readLine(); name != null; name = names.readLine()) {
                new Thread(new Connection(new File(directory, name).getPath()), "skep-" + name).start();
            }
            delete(directory);
        } finally {
            // Neither a thread nor a shutdown hook of a user's may keep it alive.
            Runtime.getRuntime().halt(0);
        }
    }

    private static void delete(File file) {
        File[] children = Files.isSymbolicLink(file.toPath()) ? null : file.listFiles();
        for (File child : children == null ? new File[0] : children) {
            delete(child);
        }
        file.delete();
    }
}
