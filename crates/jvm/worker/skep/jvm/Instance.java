package skep.jvm;

/** An object of a user's class, initialized for one call or one table. One thread at a time uses it. */
interface Instance {
    /** In the order of {@code Step} in wire.rs. */
    enum Step { ROWS, PARTIALS, FINISH, DECODE, ENCODE }

    /** Writes the type of what it gives. */
    void describe(Reply reply) throws Exception;

    void run(Step step, Request request, Reply reply) throws Exception;

    default void close() throws Exception {}
}
