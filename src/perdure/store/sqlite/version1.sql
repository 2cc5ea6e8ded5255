-- What schema version 1 adds to common.sql: a run whose source is a document in a Git commit.

CREATE TABLE workflow_run (
  id INTEGER PRIMARY KEY CHECK (id = 1),
  run_id TEXT NOT NULL,
  definition TEXT NOT NULL CHECK (json_valid(definition)),
  base TEXT NOT NULL,
  props TEXT NOT NULL CHECK (json_valid(props) AND json_type(props) = 'object'),
  status TEXT NOT NULL CHECK (
    status IN ('running', 'suspended', 'interrupted', 'completed', 'failed', 'cancelled')
  ),
  stop_reason_kind TEXT CHECK (stop_reason_kind IN ('host', 'journal')),
  stop_reason_code TEXT,
  stop_reason_event_id TEXT REFERENCES journal_events (event_id),
  created_at TEXT NOT NULL,
  updated_at TEXT NOT NULL,
  CHECK ((stop_reason_kind IS 'host') = (stop_reason_code IS NOT NULL)),
  CHECK ((stop_reason_kind IS 'journal') = (stop_reason_event_id IS NOT NULL))
) STRICT;
