"""Checks that an artifact's entries agree with each other, beyond what the tables of a run enforce."""

from collections import Counter, defaultdict

from perdure.definition.canonical_json import Json, canonical, fingerprint, sha256
from perdure.journal import codec
from perdure.journal.records import Answer, Question, Record, RunClosed, WithResult, XmdRecord, wait_id
from perdure.store.artifacts import kinds
from perdure.store.artifacts.loading import Entries, require
from perdure.store.sqlite.database import RunDatabase


def cross_check(entries: Entries, database: RunDatabase) -> None:
    """Raises XmdArtifactInventoryError unless the entries agree with each other and with the loaded run."""
    frontier, last = entries.one("artifact-frontier"), None
    manifests = {manifest.hash for manifest in entries.all("dofs-manifest")}
    for last in database.events():
        if isinstance(last, WithResult):
            named = {change.entry.manifest for change in last.changes if change.entry}
            require(named - {None} <= manifests, "an event names a file that it does not hold")
    named_end = frontier.source_run_id, frontier.final_event_id or None
    require(named_end == (database.record.run_id, last and last.id), "its frontier is not its run's")
    roots = entries.all("workspace-root")
    require({key for root in roots for key in root.manifest_hashes} == manifests, "no root refers to a file")
    blobs = {blob.hash for blob in entries.all("dofs-blob")}
    require({key for root in roots for key in root.blob_hashes} == blobs, "no root refers to some content")
    for repository in entries.all("workspace-repository"):
        derived = sha256(repository.locator.encode())
        require(derived == repository.locator_fingerprint, "a locator has another fingerprint")
    for session in entries.all("agent-session"):
        derived = "xmd:workflow:v1:" + sha256(session.session_identity.encode())[:32]
        require(session.session_key == derived, "an agent session's key does not derive from it")
    _check_waits(entries, database)


def _check_waits(entries: Entries, database: RunDatabase) -> None:
    """Checks that each wait has the ID of its place, and that each answer belongs to its question."""
    inherited, record_counts = database.inherited(), Counter[str]()
    latest: dict[str, Record] = {}
    requests: dict[str, Record] = {}
    answers: dict[str, Record] = {}
    for event in database.events(light=True):
        if isinstance(event, RunClosed) or (isinstance(event, XmdRecord) and event.effect == "close"):
            continue
        before = latest.get(event.coroutine)
        if isinstance(event, Question):
            derived = wait_id(database.record.run_id, event.coroutine, record_counts[event.coroutine])
            require(
                event.id in inherited or event.name == derived, "a wait's ID does not derive from its place"
            )
            requests[event.name] = event
        elif isinstance(event, Answer):
            require(before and before is requests.get(event.name), "an answer does not follow its question")
            answers[event.name] = event
        latest[event.coroutine] = event
        record_counts[event.coroutine] += 1
    for row in entries.all("suspension-answer"):
        request, given = requests.get(row.suspension_id), answers.get(row.suspension_id)
        require(request and request.id == row.request_event_id, "an answer has no question")
        assert request is not None
        asked = {key: request.payload.arguments[key] for key in ("request", "responseSchema")}
        require(fingerprint(asked) == row.request_fingerprint, "an answer is to another question")
        require(_fits(asked["responseSchema"], row.answer), "an answer does not fit its schema")
        recorded = given and canonical(given.value)
        require(
            recorded == (canonical(row.answer) if row.state == "consumed" else None),
            "an answer is not its event's",
        )


def _fits(schema: Json, value: Json) -> bool:
    import jsonschema_rs

    try:
        return jsonschema_rs.Draft7Validator(schema, validate_formats=False, offline=True).is_valid(value)
    except (ValueError, jsonschema_rs.ReferencingError):
        return False


def check_portability(entries: Entries, database: RunDatabase) -> None:
    """Checks xmd's entries on whether an agent's conversation can be moved. perdure writes none."""
    records, bundles = entries.all("agent-session-portability"), entries.keys("agent-session-bundle-bytes")
    if not records and not bundles:
        return
    prompts: dict[str, list[Record]] = defaultdict(list)
    for event in database.events():
        if codec.stored_type(event) == "agent_prompt" and isinstance(event.value, dict):
            prompts[str(event.value.get("sessionKey"))].append(event)
    sessions = {session.session_key: session for session in entries.all("agent-session")}
    fault = "what it says of an agent session's portability is not so"
    require({record.session_key for record in records} == prompts.keys() & sessions.keys(), fault)
    require(
        {canonical(record.session_key) for record in records if isinstance(record, kinds.PortableSession)}
        == bundles,
        fault,
    )
    for record in records:
        session, own_prompts = sessions[record.session_key], prompts[record.session_key]
        mapping = ("provider", "agent_command", "session_identity", "policy")
        require(all(getattr(record, name) == getattr(session, name) for name in mapping), fault)
        named = [association.event_id for association in record.associations]
        completed = [event.id for event in own_prompts if event.value.get("status") == "completed"]
        require(named == [event_id for event_id in completed if event_id in named], fault)
        is_covered = len(named) == len(own_prompts)
        if isinstance(record, kinds.PortableSession):
            bundle = entries.content("agent-session-bundle-bytes", record.session_key)
            require(is_covered and record.source_provider_session == session.assertion, fault)
            require((len(bundle), sha256(bundle)) == (record.bundle_length, record.bundle_sha256), fault)
        else:
            require((record.reason == "provider-capability-unavailable") == is_covered, fault)
