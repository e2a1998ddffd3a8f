-- The commit records of a store that several homes share. A record is NULL once it has been carried out.
CREATE TABLE shared_commits (
    name TEXT PRIMARY KEY,
    committed BIGINT NOT NULL, -- milliseconds since the Unix epoch
    record TEXT
);
CREATE INDEX shared_commits_by_age ON shared_commits (committed);
CREATE INDEX shared_commits_pending ON shared_commits (committed) WHERE record IS NOT NULL;
