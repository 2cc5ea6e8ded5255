CREATE TABLE IF NOT EXISTS runs (
    stem TEXT PRIMARY KEY,
    -- Of the run's files when it was read. NULL where they may have changed without showing it.
    signature TEXT,
    -- A file that cannot be read has these two, and nothing below.
    error_code TEXT,
    error TEXT,
    run_id TEXT,
    workflow TEXT,
    -- Where its file was, if that is known, and where its commands run.
    folder TEXT,
    directory TEXT,
    name TEXT,
    definition TEXT,
    root TEXT,
    status TEXT,
    state TEXT,
    -- The step at which it stands, or at which it has failed.
    step TEXT,
    code TEXT,
    dry_run INTEGER,
    started_at TEXT,
    updated_at TEXT,
    ended_at TEXT,
    due TEXT,
    served INTEGER,
    -- Who handed it over, or the kind of trigger that began it.
    served_by TEXT,
    fault TEXT,
    executing INTEGER,
    has_survivors INTEGER,
    has_waits INTEGER,
    wakes_at TEXT
);
CREATE INDEX IF NOT EXISTS newest ON runs (updated_at DESC, run_id);
CREATE INDEX IF NOT EXISTS by_id ON runs (run_id);
CREATE INDEX IF NOT EXISTS by_file ON runs (workflow, folder);
CREATE INDEX IF NOT EXISTS waking ON runs (wakes_at) WHERE wakes_at IS NOT NULL;
CREATE INDEX IF NOT EXISTS live ON runs (stem) WHERE executing OR has_survivors;
