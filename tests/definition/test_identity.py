import json

import pytest
import quickjs
from hypothesis import given
from hypothesis import strategies as st

from perdure.definition import canonical_json, names
from perdure.definition.bundle import Bundle
from perdure.definition.descriptor import parse_definition, source_hash, workflow_run
from perdure.errors import WorkflowDefinitionError

SOURCES = {"release.md": b"# Release\n", "\ufb01.md": b"", "\U0001f600.md": "# Ünïcødé\n".encode()}
COMPONENTS = {"Discovery": "\ufb01.md", "Planning": "\U0001f600.md"}


def whole():
    return Bundle.of("release.md", SOURCES, COMPONENTS, "Deploy/Dry%20run")


def test_source_hashes_have_their_known_answers():
    assert [source_hash(content) for content in SOURCES.values()] == [
        "b78cd463c5885c1b595de07f665ce82b61df6636eb8c5f00cf11985cbfeb986d",
        "32b9c0cb4d326ff21913998350eccb9cd8c437576eafcbe0bc79833e90a7cd3c",
        "3c81db896c70d1bdd74b0318f509d475248ae03b111e7f7c0b96fc10b26b6fbf",
    ]


def test_bundle_hashes_have_their_known_answers_whatever_the_target():
    bundles = (
        Bundle.of("release.md", {"release.md": b"# Release\n"}),
        Bundle.of("release.md", SOURCES),
        whole(),
    )
    assert [bundle.definition.bundle_hash for bundle in bundles] == [
        "adc2c8e139c6956377090d3f2b26471f461164020c0e28812cda91dcdbceb419",
        "4ac6d339215f887347b0226f388b86e010e8d60e41c4eac7eed5b61f791f5e29",
        "078f7cf1b61cad754ad9d03333df0027a477d5a2cee967903c54b147c29c37e3",
    ]


def test_members_are_written_in_order_and_read_in_any():
    written = whole().definition.to_json()
    assert list(written) == [
        "version",
        "kind",
        "hashAlgorithm",
        "bundleHash",
        "entrypoint",
        "sources",
        "targetPath",
        "components",
    ]
    assert list(written["sources"][0]) == ["path", "sourceHash", "byteLength"]
    assert [each["path"] for each in written["sources"]] == list(SOURCES)  # UTF-16 would swap the last two.
    assert parse_definition(dict(reversed(written.items()))) == whole().definition
    assert list(Bundle.of("a.md", {"a.md": b""}).definition.to_json())[-1] == "sources"
    assert list(workflow_run("r", whole().definition).to_json()) == [
        "runId",
        "definitionVersion",
        "bundleHash",
        "targetPath",
    ]


MALFORMED = {
    "unknown member": lambda d: d.update(base="HEAD"),
    "missing member": lambda d: d.pop("hashAlgorithm"),
    "other version": lambda d: d.update(version=3),
    "other kind": lambda d: d.update(kind="git"),
    "upper-case hash": lambda d: d.update(bundleHash=d["bundleHash"].upper()),
    "hash with a newline": lambda d: d.update(bundleHash=d["bundleHash"] + "\n"),
    "no sources": lambda d: d.update(sources=[]),
    "sources out of order": lambda d: d["sources"].reverse(),
    "source twice": lambda d: d["sources"].insert(0, d["sources"][0]),
    "unknown source member": lambda d: d["sources"][0].update(mode=1),
    "negative length": lambda d: d["sources"][0].update(byteLength=-1),
    "unsafe length": lambda d: d["sources"][0].update(byteLength=2**53),
    "fractional length": lambda d: d["sources"][0].update(byteLength=1.5),
    "entrypoint not a source": lambda d: d.update(entrypoint="other.md"),
    "empty components": lambda d: d.update(components=[]),
    "null components": lambda d: d.update(components=None),
    "components out of order": lambda d: d["components"].reverse(),
    "component without a source": lambda d: d["components"][0].update(path="gone.md"),
    "reserved component": lambda d: d["components"][0].update(name="Content"),
    "lower-case component": lambda d: d["components"][1].update(name="planning"),
    "empty target": lambda d: d.update(targetPath=""),
    "target with #": lambda d: d.update(targetPath="#Deploy"),
    "target that is a glob": lambda d: d.update(targetPath="Dep*"),
    "target with a raw space": lambda d: d.update(targetPath="Dry run"),
    "target with a lower-case escape": lambda d: d.update(targetPath="%c3%a9"),
}


@pytest.mark.parametrize("fault", MALFORMED)
def test_a_malformed_descriptor_is_refused(fault):
    descriptor = whole().definition.to_json()
    MALFORMED[fault](descriptor)
    with pytest.raises(WorkflowDefinitionError):
        parse_definition(descriptor)


@pytest.mark.parametrize(
    "path",
    ["", "/a.md", "a/", "a//b", "./a", "a/../b", "a\\b", "a#b", "a\0", "a\x1f", "a\x7f", "e\u0301", "\ud800"],
)
def test_what_is_no_logical_path(path):
    assert names.path_fault(path)


@pytest.mark.parametrize("path", ["a.md", "a b/é.md", "..a/.b", "A.MD", "100%.md"])
def test_what_is_a_logical_path(path):
    assert names.path_fault(path) is None


@pytest.mark.parametrize(
    "change",
    [
        lambda s: s.pop(),
        lambda s: s.append(("\U0001f601.md", b"")),
        lambda s: s.reverse(),
        lambda s: s.__setitem__(0, ("release.md", b"# Release!")),
        lambda s: s.__setitem__(0, ("release.md", b"# Release\r\n")),
    ],
)
def test_a_snapshot_must_be_exactly_its_descriptors(change):
    snapshot = list(SOURCES.items())
    change(snapshot)
    with pytest.raises(WorkflowDefinitionError):
        Bundle(whole().definition, snapshot)


def test_a_bundle_owns_its_bytes():
    buffers = [(path, bytearray(content)) for path, content in SOURCES.items()]
    bundle = Bundle(whole().definition, buffers)
    buffers[0][1][:] = b"changed"
    assert bundle.sources["release.md"] == b"# Release\n"


def test_canonical_keys_sort_as_ecmascript_has_them():
    keys = ["9", "10", "4294967294", "", "-1", "01", "4294967295", "b", "😀", "ﬁ"]
    assert list(json.loads(canonical_json.canonical(dict.fromkeys(sorted(keys), 0)))) == keys


def test_a_waits_identity_has_its_known_answers():
    place = {"runId": "release-1.4", "coroutineId": "root", "index": 5}
    asked = {
        "request": {"kind": "confirmation", "question": "ship it?"},
        "responseSchema": {"type": "string"},
    }
    assert canonical_json.fingerprint(place)[:32] == "bb918fa9153ede998639df289cb6e007"
    assert (
        canonical_json.fingerprint(asked)
        == "2a8c2a2fcfc80bc5eb3ed6e4a300c9015778e6d0f61f04796715f1b9337f4f39"
    )


@given(st.floats(allow_nan=False, allow_infinity=False) | st.text(st.characters()))
def test_scalars_are_written_as_javascript_writes_them(value):
    assert canonical_json.canonical(value) == quickjs.Context().eval(f"JSON.stringify({json.dumps(value)})")


@pytest.mark.parametrize(
    "text", ['{"a":1,"a":2}', "NaN", "1e999", "12345678901234567891", "[" * 5000, "[" * 70 + "]" * 70]
)
def test_json_that_storing_would_change_is_refused(text):
    with pytest.raises(ValueError):
        canonical_json.parse(text)
