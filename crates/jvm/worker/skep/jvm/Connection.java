package skep.jvm;

import java.io.DataInputStream;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;

/** Answers the requests on one pair of pipes, one at a time. An instance may be used through any connection. */
final class Connection implements Runnable {
    /** In the order of {@code Operation} in wire.rs. */
    private enum Operation { PREPARE, END, INSPECT, DESCRIBE, OPEN, CLOSE, RUN }

    private static final Map<Integer, Opened> OPENED = new ConcurrentHashMap<>();
    private static final AtomicInteger LAST_NUMBER = new AtomicInteger();
    private static volatile Environment environment;

    private final String pipes;

    Connection(String pipes) {
        this.pipes = pipes;
    }

    @Override
    public void run() {
        // Streams, since a channel closes itself if users' code interrupts the thread.
        try (DataInputStream in = new DataInputStream(new FileInputStream(pipes + ".requests"));
                OutputStream out = new FileOutputStream(pipes + ".replies")) {
            out.write(0);
            Request request = new Request();
            Reply reply = new Reply();
            while (request.read(in)) {
                reply.start(Failure.NONE);
                try {
                    answer(request, reply);
                } catch (Throwable thrown) {
                    Failure.report(thrown, reply);
                }
                reply.send(out);
            }
        } catch (Throwable thrown) {
            thrown.printStackTrace();
            Runtime.getRuntime().halt(1);
        }
    }

    private static void answer(Request request, Reply reply) throws Exception {
        switch (Operation.values()[request.integer()]) {
            case PREPARE:
                environment = new Environment(request);
                break;
            case END:
                for (Integer number : new ArrayList<>(OPENED.keySet())) {
                    close(number);
                }
                environment = null;
                break;
            case INSPECT:
                Classes.inspect(environment.load(request.string()), reply);
                break;
            case DESCRIBE:
                open(request, reply, false);
                break;
            case OPEN:
                int number = LAST_NUMBER.incrementAndGet();
                OPENED.put(number, open(request, reply.integer(number), true));
                break;
            case CLOSE:
                close(request.integer());
                break;
            default:
                Opened opened = OPENED.get(request.integer());
                Instance.Step step = Instance.Step.values()[request.integer()];
                opened.setting.run(() -> opened.instance.run(step, request, reply));
        }
    }

    private static Opened open(Request request, Reply reply, boolean forRows) throws Exception {
        Environment current = environment;
        Class<?> type = current.load(request.string());
        Opened opened = new Opened(new Setting(current, type, forRows));
        opened.setting.run(() -> {
            opened.instance = Classes.instantiate(type, request, opened.setting);
            opened.instance.describe(reply);
        });
        return opened;
    }

    private static void close(int number) throws Exception {
        Opened opened = OPENED.remove(number);
        opened.setting.run(opened.instance::close);
    }

    private static final class Opened {
        final Setting setting;
        Instance instance;

        Opened(Setting setting) {
            this.setting = setting;
        }
    }
}
