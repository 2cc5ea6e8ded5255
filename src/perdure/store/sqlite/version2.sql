-- What schema version 2 adds to common.sql: the run, and the exact bytes of its source.

CREATE TABLE workflow_run (
  id INTEGER PRIMARY KEY CHECK (id = 1),
  run_id TEXT NOT NULL,
  definition TEXT NOT NULL CHECK (
    json_valid(definition)
    AND json_extract(definition, '$.version') = 2
    AND json_extract(definition, '$.kind') = 'source-bundle'
  ),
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

CREATE TABLE workflow_definition_blob (
  source_hash TEXT PRIMARY KEY CHECK (length(source_hash) = 64 AND source_hash NOT GLOB '*[^0-9a-f]*'),
  byte_length INTEGER NOT NULL CHECK (byte_length BETWEEN 0 AND 9007199254740991),
  content BLOB NOT NULL CHECK (length(content) = byte_length)
) STRICT, WITHOUT ROWID;

CREATE TABLE workflow_definition_source (
  path TEXT PRIMARY KEY CHECK (length(path) > 0),
  source_hash TEXT NOT NULL REFERENCES workflow_definition_blob (source_hash) ON DELETE RESTRICT
) STRICT, WITHOUT ROWID;
