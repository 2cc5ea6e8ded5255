-- The tables that every schema version has.
--
-- A database is recognised by a hash of these statements. Changing anything inside one, other than
-- whitespace, makes a new inventory: add its fingerprint to inventory.py and keep the old one.

-- Lifecycle and journal

CREATE TABLE definition_retrieval (
  id INTEGER PRIMARY KEY CHECK (id = 1),
  metadata TEXT NOT NULL CHECK (json_valid(metadata)),
  revision INTEGER NOT NULL CHECK (revision >= 1),
  updated_at TEXT NOT NULL
) STRICT;

CREATE TABLE document_executions (
  sequence INTEGER PRIMARY KEY AUTOINCREMENT,
  execution_id TEXT NOT NULL UNIQUE,
  started_at TEXT NOT NULL,
  stopped_at TEXT,
  stop_status TEXT CHECK (
    stop_status IN ('running', 'suspended', 'interrupted', 'completed', 'failed', 'cancelled')
  ),
  stop_reason_kind TEXT CHECK (stop_reason_kind IN ('host', 'journal')),
  stop_reason_code TEXT,
  stop_reason_event_id TEXT REFERENCES journal_events (event_id),
  CHECK ((stopped_at IS NULL) = (stop_status IS NULL)),
  CHECK (stopped_at IS NOT NULL OR stop_reason_kind IS NULL),
  CHECK ((stop_reason_kind IS 'host') = (stop_reason_code IS NOT NULL)),
  CHECK ((stop_reason_kind IS 'journal') = (stop_reason_event_id IS NOT NULL))
) STRICT;

CREATE TABLE journal_events (
  sequence INTEGER PRIMARY KEY AUTOINCREMENT,
  event_id TEXT NOT NULL UNIQUE,
  record TEXT NOT NULL CHECK (json_valid(record)),
  workspace_root_id TEXT NOT NULL REFERENCES workspace_roots (root_id) ON DELETE RESTRICT
) STRICT;

CREATE TABLE journal_event_provenance (
  event_id TEXT PRIMARY KEY REFERENCES journal_events (event_id) ON DELETE RESTRICT,
  source_run_id TEXT NOT NULL,
  source_event_id TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE workflow_fork_lineage (
  id INTEGER PRIMARY KEY CHECK (id = 1),
  source_run_id TEXT NOT NULL,
  checkpoint_event_id TEXT NOT NULL,
  checkpoint_workspace_root_id TEXT NOT NULL REFERENCES workspace_roots (root_id) ON DELETE RESTRICT,
  created_at TEXT NOT NULL
) STRICT;

CREATE TABLE workflow_suspension_answers (
  suspension_id TEXT PRIMARY KEY,
  request_event_id TEXT NOT NULL REFERENCES journal_events (event_id) ON DELETE RESTRICT,
  request_fingerprint TEXT NOT NULL CHECK (
    length(request_fingerprint) = 64 AND request_fingerprint NOT GLOB '*[^0-9a-f]*'
  ),
  answer TEXT NOT NULL CHECK (json_valid(answer)),
  state TEXT NOT NULL CHECK (state IN ('pending', 'consumed')),
  created_at TEXT NOT NULL,
  consumed_at TEXT,
  CHECK ((state = 'consumed') = (consumed_at IS NOT NULL))
) STRICT, WITHOUT ROWID;

-- Workspace roots

CREATE TABLE workspace_roots (
  root_id TEXT PRIMARY KEY CHECK (length(root_id) = 64 AND root_id NOT GLOB '*[^0-9a-f]*'),
  format_version INTEGER NOT NULL CHECK (format_version = 1),
  manifest TEXT NOT NULL CHECK (json_valid(manifest))
) STRICT;

CREATE TABLE workspace_root_manifest_refs (
  root_id TEXT NOT NULL REFERENCES workspace_roots (root_id) ON DELETE CASCADE,
  manifest_hash BLOB NOT NULL REFERENCES vfs_manifests (hash) ON DELETE RESTRICT,
  PRIMARY KEY (root_id, manifest_hash)
) STRICT, WITHOUT ROWID;

CREATE TABLE workspace_root_blob_refs (
  root_id TEXT NOT NULL REFERENCES workspace_roots (root_id) ON DELETE CASCADE,
  blob_hash BLOB NOT NULL,
  PRIMARY KEY (root_id, blob_hash),
  FOREIGN KEY (blob_hash) REFERENCES vfs_blobs (hash) ON DELETE RESTRICT,
  FOREIGN KEY (blob_hash) REFERENCES vfs_blob_bytes (hash) ON DELETE RESTRICT
) STRICT, WITHOUT ROWID;

CREATE TABLE workspace_state (
  singleton_id INTEGER PRIMARY KEY CHECK (singleton_id = 1),
  current_root_id TEXT NOT NULL REFERENCES workspace_roots (root_id) ON DELETE RESTRICT
) STRICT;

-- Checkouts and agent sessions. perdure writes none, but a run made by xmd may have them.

CREATE TABLE workspace_repositories (
  name TEXT PRIMARY KEY,
  locator TEXT NOT NULL,
  locator_fingerprint TEXT NOT NULL CHECK (
    length(locator_fingerprint) = 64 AND locator_fingerprint NOT GLOB '*[^0-9a-f]*'
  ),
  requested_base TEXT,
  creation_commit TEXT NOT NULL,
  primary_branch TEXT NOT NULL,
  object_format TEXT NOT NULL CHECK (object_format IN ('sha1', 'sha256')),
  checkout_path TEXT NOT NULL UNIQUE CHECK (checkout_path GLOB '/*')
) STRICT, WITHOUT ROWID;

CREATE TABLE workspace_worktrees (
  repository_name TEXT NOT NULL REFERENCES workspace_repositories (name) ON DELETE RESTRICT,
  name TEXT NOT NULL,
  requested_branch TEXT NOT NULL,
  requested_base TEXT,
  creation_commit TEXT NOT NULL,
  checkout_path TEXT NOT NULL UNIQUE CHECK (checkout_path GLOB '/*'),
  PRIMARY KEY (repository_name, name)
) STRICT, WITHOUT ROWID;

CREATE TABLE agent_sessions (
  session_key TEXT PRIMARY KEY,
  provider TEXT NOT NULL,
  agent_command TEXT NOT NULL,
  session_identity TEXT NOT NULL,
  policy TEXT NOT NULL,
  assertion_kind TEXT NOT NULL,
  assertion_value TEXT NOT NULL,
  created_at TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE agent_prompt_checkpoints (
  event_id TEXT PRIMARY KEY REFERENCES journal_events (event_id) ON DELETE RESTRICT,
  session_key TEXT NOT NULL REFERENCES agent_sessions (session_key) ON DELETE RESTRICT,
  provider TEXT NOT NULL,
  token_kind TEXT NOT NULL,
  token_value TEXT NOT NULL,
  UNIQUE (session_key, provider, token_kind, token_value)
) STRICT, WITHOUT ROWID;

-- File content, by hash

CREATE TABLE vfs_blobs (hash BLOB PRIMARY KEY, size INTEGER NOT NULL, last_seen INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE vfs_blob_bytes (
  hash BLOB PRIMARY KEY REFERENCES vfs_blobs (hash) ON DELETE CASCADE,
  bytes BLOB NOT NULL
);

CREATE TABLE vfs_manifests (
  hash BLOB PRIMARY KEY,
  size INTEGER NOT NULL,
  encoded BLOB NOT NULL,
  last_seen INTEGER NOT NULL
) WITHOUT ROWID;

-- The current root once more, as a tree of inodes

CREATE TABLE vfs_nodes (
  inode INTEGER PRIMARY KEY AUTOINCREMENT,
  type TEXT NOT NULL CHECK (type IN ('file', 'dir', 'symlink')),
  mode INTEGER NOT NULL,
  mtime INTEGER NOT NULL,
  rev INTEGER NOT NULL,
  mount_root TEXT,
  stub_size INTEGER,
  manifest_hash BLOB,
  link_target TEXT,
  size INTEGER NOT NULL
);

CREATE TABLE vfs_dirents (
  parent_inode INTEGER NOT NULL,
  name TEXT NOT NULL,
  child_inode INTEGER NOT NULL,
  PRIMARY KEY (parent_inode, name)
) WITHOUT ROWID;

CREATE TABLE vfs_chunks (
  inode INTEGER NOT NULL,
  idx INTEGER NOT NULL,
  hash BLOB NOT NULL,
  size INTEGER NOT NULL,
  PRIMARY KEY (inode, idx)
) WITHOUT ROWID;

CREATE TABLE vfs_changes (
  id INTEGER PRIMARY KEY,
  rev INTEGER NOT NULL,
  path TEXT NOT NULL,
  op TEXT NOT NULL CHECK (op = 'delete')
);

CREATE TABLE vfs_meta (k TEXT PRIMARY KEY, v INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE _vfs_watermark (
  k TEXT NOT NULL,
  backend TEXT NOT NULL,
  v INTEGER NOT NULL,
  PRIMARY KEY (k, backend)
) WITHOUT ROWID;

CREATE TABLE _vfs_fetch_cursor (
  k TEXT NOT NULL,
  backend TEXT NOT NULL,
  path TEXT,
  PRIMARY KEY (k, backend)
) WITHOUT ROWID;

CREATE TABLE _vfs_mounts (
  root TEXT PRIMARY KEY,
  kind TEXT NOT NULL,
  indexed INTEGER NOT NULL,
  mode TEXT NOT NULL
) WITHOUT ROWID;

CREATE INDEX vfs_dirents_by_child ON vfs_dirents (child_inode);
CREATE INDEX vfs_nodes_by_rev ON vfs_nodes (rev);
CREATE INDEX vfs_nodes_by_manifest_hash ON vfs_nodes (manifest_hash) WHERE manifest_hash IS NOT NULL;
CREATE INDEX vfs_chunks_by_hash ON vfs_chunks (hash);
CREATE INDEX vfs_changes_by_rev ON vfs_changes (rev);
CREATE INDEX vfs_changes_by_path ON vfs_changes (path, id DESC);

INSERT INTO vfs_meta VALUES ('schema_version', 5), ('rev', 1);
INSERT INTO _vfs_watermark VALUES ('pushRev', 'default', 0), ('fetchRev', 'default', 0);
INSERT INTO _vfs_fetch_cursor VALUES ('fetch', 'default', NULL);
