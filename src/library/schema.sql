-- Format version 1. A released version never changes: a change is a new migration.

CREATE TABLE pictures (
    id        TEXT PRIMARY KEY,  -- SHA-256 of the file
    path      BLOB NOT NULL,     -- where it was last opened from
    width     INTEGER NOT NULL,
    height    INTEGER NOT NULL,
    opened_ms INTEGER NOT NULL
) STRICT;

CREATE TABLE descriptions (
    picture   TEXT PRIMARY KEY REFERENCES pictures (id),
    text      TEXT NOT NULL,
    corrected INTEGER NOT NULL   -- the user's words, not the model's
) STRICT;

CREATE TABLE captions (
    id         INTEGER PRIMARY KEY,
    picture    TEXT NOT NULL REFERENCES pictures (id),
    mode       TEXT NOT NULL,
    hashtag    TEXT,
    text       TEXT NOT NULL,
    source     TEXT NOT NULL,    -- a writer's name, 'book', 'typed' or 'edited'
    rank_score REAL,
    seed       INTEGER,          -- 64 bits, stored signed
    starred    INTEGER NOT NULL,
    copied     INTEGER NOT NULL,
    dismissed  INTEGER NOT NULL, -- removed from view, and kept for the ranker to learn from
    created_ms INTEGER NOT NULL, -- shared by the captions of one request
    place      INTEGER NOT NULL  -- among those, from 0
) STRICT;

CREATE INDEX captions_by_picture ON captions (picture);

CREATE TABLE filmstrip (
    place INTEGER PRIMARY KEY,
    path  BLOB NOT NULL UNIQUE
) STRICT;

CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL          -- JSON
) STRICT;
