-- The log of changes to the catalog. A row is a run of events about one object, with the ids first_id to last_id.
CREATE TABLE notifications (
    last_id BIGINT PRIMARY KEY,
    first_id BIGINT NOT NULL,
    event_time BIGINT NOT NULL,
    truncates BIGINT NOT NULL,
    subject TEXT NOT NULL,
    layouts TEXT NOT NULL,
    actions TEXT NOT NULL
);

-- One row. A transaction holds it from taking its ids until it commits, so ids are in the order of commits.
CREATE TABLE notification_log (
    last_id BIGINT NOT NULL,
    time_to_live BIGINT NOT NULL, -- seconds
    published BIGINT -- the last event that a broker has confirmed, or NULL if none is published to
);
INSERT INTO notification_log VALUES (0, 86400, NULL);
