-- What the clients of the metastore service hold. They write a table's files themselves, and lock what they use.
-- Times are milliseconds since the Unix epoch.

INSERT INTO sequences VALUES ('lock_requests', 0);

CREATE TABLE client_transactions (
    transaction_id BIGINT PRIMARY KEY REFERENCES transactions (id) ON DELETE CASCADE,
    owner TEXT NOT NULL,
    -- How long after its last heartbeat it may still be writing files, and so must not be forgotten.
    grace BIGINT NOT NULL
);

-- Where a transaction has said that it writes. An empty partition_name stands for the whole table.
CREATE TABLE client_writes (
    transaction_id BIGINT NOT NULL REFERENCES transactions (id) ON DELETE CASCADE,
    database_name TEXT NOT NULL,
    table_name TEXT NOT NULL,
    partition_name TEXT NOT NULL,
    PRIMARY KEY (transaction_id, database_name, table_name, partition_name)
);

-- Those of tables that are yet to be created, as CREATE TABLE AS SELECT takes them.
CREATE TABLE early_write_ids (
    transaction_id BIGINT NOT NULL REFERENCES transactions (id) ON DELETE CASCADE,
    database_name TEXT NOT NULL,
    table_name TEXT NOT NULL,
    write_id BIGINT NOT NULL,
    PRIMARY KEY (transaction_id, database_name, table_name)
);

-- They are granted whole, in the order of their ids. One that has a transaction lives by that one's heartbeat.
CREATE TABLE lock_requests (
    id BIGINT PRIMARY KEY,
    transaction_id BIGINT REFERENCES transactions (id) ON DELETE CASCADE,
    owner TEXT NOT NULL,
    user_name TEXT NOT NULL,
    host TEXT NOT NULL,
    agent TEXT,
    locks TEXT NOT NULL,
    acquired BIGINT,
    last_heartbeat BIGINT NOT NULL,
    timeout BIGINT NOT NULL
);
