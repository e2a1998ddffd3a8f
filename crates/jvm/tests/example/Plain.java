package example;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import org.apache.hadoop.hive.ql.exec.Description;
import org.apache.hadoop.hive.ql.exec.UDF;
import org.apache.hadoop.hive.ql.udf.UDFType;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.Text;

/** Functions that extend UDF. */
@SuppressWarnings("deprecation")
public final class Plain {
    private Plain() {}

    @Description(name = "shout", value = "_FUNC_(text) - the text, louder", extended = "Example:\n  _FUNC_('a') is A!")
    public static class Shout extends UDF {
        public Text evaluate(Text text) {
            return text == null ? null : new Text(text.toString().toUpperCase(Locale.ROOT) + "!");
        }
    }

    public static class Overloaded extends UDF {
        public String evaluate() {
            return "nothing";
        }

        public String evaluate(IntWritable number) {
            return "int " + number;
        }

        public String evaluate(Double number) {
            return "double " + number;
        }

        public String evaluate(String text) {
            return "string " + text;
        }

        public long evaluate(long first, long second) {
            return first * second;
        }

        public List<String> evaluate(String first, String second, String... others) {
            return Arrays.asList(first + second, null, Arrays.toString(others));
        }

        public Map<String, Integer> evaluate(List<String> words) {
            Map<String, Integer> lengths = new TreeMap<>();
            if (words != null) {
                words.stream().filter(word -> word != null).forEach(word -> lengths.put(word, word.length()));
            }
            return lengths;
        }
    }

    @UDFType(stateful = true)
    public static class Sequence extends UDF {
        private int count;

        public int evaluate() {
            return ++count;
        }
    }

    /** Numbers the rows of each key, as people did before Hive had windows. It has no annotation. */
    public static class Rank extends UDF {
        private String last;
        private int rank;

        public int evaluate(String key) {
            rank = key.equals(last) ? rank + 1 : 1;
            last = key;
            return rank;
        }
    }

    /** A line of a file in the working directory. */
    public static class Line extends UDF {
        public String evaluate(String file, int number) throws IOException {
            return Files.readAllLines(Paths.get(file)).get(number);
        }
    }

    /** Whether the class path has a resource. */
    public static class Has extends UDF {
        public boolean evaluate(String name) {
            return getClass().getResource(name) != null;
        }
    }

    /** Does as it is told. */
    @UDFType(deterministic = false)
    public static class Trouble extends UDF {
        private static int calls;

        public String evaluate(String what) throws InterruptedException {
            switch (what) {
                case "throw":
                    throw new IllegalStateException("outer", new ArithmeticException("inner"));
                case "exit":
                    System.err.println("last words");
                    System.exit(7);
                    return null;
                case "hang":
                    System.err.println("hanging");
                    Thread.sleep(Long.MAX_VALUE);
                    return null;
                case "print":
                    System.out.print(new String(new char[1 << 20]));
                    System.out.close();
                    Thread.currentThread().interrupt();
                    return "printed";
                case "hoard":
                    return String.valueOf(new long[Integer.MAX_VALUE].length);
                case "count":
                    return String.valueOf(++calls);
                default:
                    return java.lang.management.ManagementFactory.getRuntimeMXBean().getName().split("@")[0];
            }
        }
    }
}
