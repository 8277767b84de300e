-- Format 1. A study has a "design", and an opened pack has a "booklet".
CREATE TABLE documents (
    name TEXT PRIMARY KEY,
    json TEXT NOT NULL
);

CREATE TABLE captions (
    item INTEGER NOT NULL,
    system INTEGER NOT NULL,
    hashtag TEXT,
    -- Null where a model finished no caption.
    text TEXT,
    PRIMARY KEY (item, system)
);

CREATE TABLE scores (
    item INTEGER NOT NULL,
    system INTEGER NOT NULL,
    name TEXT NOT NULL,
    -- Which head or ranker gave it.
    source TEXT NOT NULL,
    -- Null where the caption cannot have this score.
    value REAL,
    PRIMARY KEY (item, system, name)
);

CREATE TABLE raters (
    place INTEGER PRIMARY KEY,
    id INTEGER NOT NULL UNIQUE,
    name TEXT NOT NULL,
    share INTEGER NOT NULL,
    left_out INTEGER NOT NULL DEFAULT 0,
    -- JSON: which item and systems each page shows.
    tasks TEXT NOT NULL
);

CREATE TABLE answers (
    place INTEGER PRIMARY KEY,
    rater INTEGER NOT NULL,
    id INTEGER NOT NULL,
    json TEXT NOT NULL,
    UNIQUE (rater, id)
);
CREATE INDEX answers_by_rater ON answers (rater);
