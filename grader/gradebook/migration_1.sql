-- What was issued. Never deleted: a sheet can come back at any time.
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE revisions (question TEXT, number INTEGER, record TEXT NOT NULL, PRIMARY KEY (question, number));
CREATE TABLE editions (id TEXT PRIMARY KEY, revisions TEXT NOT NULL);
CREATE TABLE hands (
    question TEXT, revision INTEGER, student TEXT,
    attempt INTEGER NOT NULL, truth TEXT NOT NULL, shapes TEXT NOT NULL, data BLOB NOT NULL,
    PRIMARY KEY (question, revision, student)
);
CREATE TABLE keys (
    question TEXT, revision INTEGER, student TEXT, stamp TEXT NOT NULL, record TEXT NOT NULL,
    PRIMARY KEY (question, revision, student)
);

-- What came back. `origin` is empty for submissions/, and otherwise a path that `grade` was given.
CREATE TABLE files (digest TEXT PRIMARY KEY, summary TEXT NOT NULL, cells TEXT NOT NULL);
CREATE TABLE attempts (
    origin TEXT, file TEXT, digest TEXT REFERENCES files, upload TEXT NOT NULL,
    PRIMARY KEY (origin, file, digest)
);
CREATE TABLE runs (id TEXT PRIMARY KEY, record TEXT NOT NULL, outputs TEXT NOT NULL);

-- What the TA decided. One action is one batch, and is undone as one.
CREATE TABLE decisions (
    id INTEGER PRIMARY KEY, batch INTEGER NOT NULL, time TEXT NOT NULL, undone INTEGER NOT NULL DEFAULT 0,
    record TEXT NOT NULL
);
