-- An artifact's container, version 1. It is recognised by a hash of these statements.

PRAGMA application_id = 1481458753;
PRAGMA user_version = 1;

CREATE TABLE xmd_artifact_header (
  id INTEGER PRIMARY KEY CHECK (id = 1),
  artifact_version INTEGER NOT NULL,
  container_version INTEGER NOT NULL,
  manifest BLOB NOT NULL,
  identity TEXT NOT NULL CHECK (length(identity) = 64 AND identity NOT GLOB '*[^0-9a-f]*')
) STRICT;

CREATE TABLE xmd_artifact_content (
  kind TEXT NOT NULL,
  identity TEXT NOT NULL CHECK (json_valid(identity)),
  encoding TEXT NOT NULL CHECK (encoding IN ('canonical-json', 'utf8', 'bytes')),
  length INTEGER NOT NULL,
  sha256 TEXT NOT NULL CHECK (length(sha256) = 64 AND sha256 NOT GLOB '*[^0-9a-f]*'),
  content BLOB NOT NULL,
  PRIMARY KEY (kind, identity)
) STRICT;
