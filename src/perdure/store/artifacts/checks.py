"""How an artifact's entries must agree, beyond what the tables of a run enforce."""

from collections import Counter, defaultdict

from perdure.definition.canonical_json import Json, canonical, fingerprint, sha256
from perdure.journal import codec
from perdure.journal.records import Answer, Question, Record, RunClosed, WithResult, XmdRecord, wait_id
from perdure.store.artifacts import kinds
from perdure.store.artifacts.loading import Entries, require
from perdure.store.sqlite.database import RunDatabase


def cross_check(entries: Entries, database: RunDatabase) -> None:
    frontier, last = entries.one("artifact-frontier"), None
    manifests = {each.hash for each in entries.all("dofs-manifest")}
    for last in database.events():
        named = {
            change.entry.manifest
            for change in (last.changes if isinstance(last, WithResult) else ())
            if change.entry
        }
        require(named - {None} <= manifests, "an event names a file that it does not hold")
    named_end = frontier.source_run_id, frontier.final_event_id or None
    require(named_end == (database.record.run_id, last and last.id), "its frontier is not its run's")
    roots = entries.all("workspace-root")
    require({key for root in roots for key in root.manifest_hashes} == manifests, "no root refers to a file")
    blobs = {each.hash for each in entries.all("dofs-blob")}
    require({key for root in roots for key in root.blob_hashes} == blobs, "no root refers to some content")
    for each in entries.all("workspace-repository"):
        require(
            sha256(each.locator.encode()) == each.locator_fingerprint, "a locator has another fingerprint"
        )
    for each in entries.all("agent-session"):
        derived = "xmd:workflow:v1:" + sha256(each.session_identity.encode())[:32]
        require(each.session_key == derived, "an agent session's key does not derive from it")
    _check_waits(entries, database)


def _check_waits(entries: Entries, database: RunDatabase) -> None:
    inherited, yields = database.inherited(), Counter[str]()
    latest: dict[str, Record] = {}
    requests: dict[str, Record] = {}
    answers: dict[str, Record] = {}
    for event in database.events(light=True):
        if isinstance(event, RunClosed) or (isinstance(event, XmdRecord) and event.effect == "close"):
            continue
        before = latest.get(event.coroutine)
        if isinstance(event, Question):
            derived = wait_id(database.record.run_id, event.coroutine, yields[event.coroutine])
            require(
                event.id in inherited or event.name == derived, "a wait's ID does not derive from its place"
            )
            requests[event.name] = event
        elif isinstance(event, Answer):
            require(before and before is requests.get(event.name), "an answer does not follow its question")
            answers[event.name] = event
        latest[event.coroutine] = event
        yields[event.coroutine] += 1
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
    """What xmd says of carrying an agent's conversation elsewhere. We write none of it."""
    records, bundles = entries.all("agent-session-portability"), entries.keys("agent-session-bundle-bytes")
    if not records and not bundles:
        return
    prompts: dict[str, list[Record]] = defaultdict(list)
    for event in database.events():
        if codec.stored_type(event) == "agent_prompt" and isinstance(event.value, dict):
            prompts[str(event.value.get("sessionKey"))].append(event)
    sessions = {each.session_key: each for each in entries.all("agent-session")}
    fault = "what it says of an agent session's portability is not so"
    require({each.session_key for each in records} == prompts.keys() & sessions.keys(), fault)
    require(
        {canonical(each.session_key) for each in records if isinstance(each, kinds.Portable)} == bundles,
        fault,
    )
    for each in records:
        session, own = sessions[each.session_key], prompts[each.session_key]
        mapping = ("provider", "agent_command", "session_identity", "policy")
        require(all(getattr(each, name) == getattr(session, name) for name in mapping), fault)
        named = [association.event_id for association in each.associations]
        require(named == [e.id for e in own if e.value.get("status") == "completed" and e.id in named], fault)
        is_covered = len(named) == len(own)
        if isinstance(each, kinds.Portable):
            bundle = entries.content("agent-session-bundle-bytes", each.session_key)
            require(is_covered and each.source_provider_session == session.assertion, fault)
            require((len(bundle), sha256(bundle)) == (each.bundle_length, each.bundle_sha256), fault)
        else:
            require((each.reason == "provider-capability-unavailable") == is_covered, fault)
