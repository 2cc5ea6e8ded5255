"""Manifests, their resolution, overlays and connections, through the Library."""

import json
import re

import pytest

from perdure.connectors.catalog import Catalog
from perdure.definition import workfile_json
from perdure.engine.catalog import Contract, Parameter, Provider
from perdure.errors import WorkflowCandidateError
from perdure.languages.common import codes, types
from perdure.languages.common.diagnostics import Report
from perdure.languages.common.yaml import members
from perdure.languages.workfile import expressions
from perdure.languages.workfile.manifests import Library, Supplied, versions
from support.project import REPOSITORY

INVALID, CONNECTION, DEPENDENCY = "dependency.invalid", "deployment.connection", "deployment.dependency"
BANK = "connectors/bank.yaml"
WRONG_PIN = "sha256:" + "0" * 64


class Installed:
    """The built-in actions, a plug-in, and a provider of FreshForge's."""

    def __init__(self):
        taken = {"to": Parameter(True, True, lambda _: None), "memo": Parameter(False, True, lambda _: None)}
        pay = Contract(name="acme.pay.send", version="2", effect="safe", parameters=taken)
        forge = Contract(name="forge.make", version="1", effect="write", check_node=lambda *_: ())
        self._all = {name: Catalog().provider(name) for name in ("file", "python", "shell")}
        self._all["acme.pay"] = Provider("acme.pay", {"send": pay}, {"version": "2"})
        self._all["forge"] = Provider("forge", {"make": forge}, {})

    def provider(self, name):
        return self._all.get(name)

    def providers(self):
        return list(self._all.values())


CATALOG = Installed()


def content(value):
    return (value if isinstance(value, str) else json.dumps(value)).encode()


def member(value, report=None):
    return members.load("given.yaml", content(value), report or Report(thorough=True))


class Case:
    def __init__(self, top=None, files=None, **supplied):
        self.report, self.files, self.fetched = Report(thorough=True), files or {}, []
        for key in supplied.keys() & {"manifests", "overlays", "previous_manifests"}:
            supplied[key] = [member(each) for each in supplied[key]]
        if "connections" in supplied:
            supplied["connections"] = member(supplied["connections"])
        self.library = Library(member(top or {}, self.report), self._fetch, CATALOG, Supplied(**supplied))

    def _fetch(self, path, at):
        if path.startswith(".."):
            raise WorkflowCandidateError("source.outside", f"{path} is outside the bundle")
        if path not in self.files:
            raise WorkflowCandidateError("source.unreadable", f"cannot read {path}")
        self.fetched.append(path)
        return path, content(self.files[path])

    def step(self, **keys):
        return member(keys, self.report)

    def operation(self, action="bank.pay", **keys):
        step = self.step(action=action, **keys)
        return self.library.operation(step["action"], step["connection"])

    def filter(self, name="money.cents"):
        return self.library.filter(name, self.step())

    def trigger(self, name):
        return self.library.trigger(self.step(on=name)["on"])

    def model(self, **keys):
        step = self.step(**keys)
        return self.library.model(step["connection"], step)

    @property
    def codes(self):
        found = [each.code for each in self.report.diagnostics]
        assert set(found) <= codes.VALIDATION.keys()
        return found

    @property
    def told(self):
        return "\n".join(map(str, self.report.diagnostics))


def bank(pay=None, **top):
    action = {"effect": "write", "python": "banking:pay"} | (pay or {})
    action = {key: value for key, value in action.items() if value is not None}
    return {"connector": "bank", "version": "1.2.0", "actions": {"pay": action}} | top


def money(version="1.0.0", **cents):
    usual = {"takes": "int", "gives": "int", "expression": "value * 100"}
    return {"filter_package": "money", "version": version, "filters": {"cents": usual | cents}}


# Versions


@pytest.mark.parametrize(
    ("text", "allowed", "refused"),
    [
        ("^1.2", "1.2.0 1.10.3+b5", "1.1.9 2.0.0 2.0.0-rc.1 1.3.0-rc.1"),
        ("^0.2.3", "0.2.3 0.2.9", "0.3.0 0.2.2"),
        ("^0.0.3", "0.0.3", "0.0.4"),
        ("^0", "0.9.0", "1.0.0"),
        ("~1.2.3", "1.2.9", "1.3.0"),
        ("~1", "1.9.0", "2.0.0"),
        ("1.2", "1.2.7", "1.3.0"),
        ("1.x", "1.9.0", "2.0.0"),
        ("=1.2.3", "1.2.3", "1.2.4"),
        ("*", "0.0.1 9.0.0", "1.0.0-a"),
        (">= 1.2, <3", "2.9.9", "3.0.0 1.1.0"),
        (">1.2 <=2", "1.3.0 2.9.0", "1.2.9 3.0.0"),
        ("^1 || ^3", "1.0.0 3.1.0", "2.0.0"),
        (">=1.0.0-beta.2", "1.0.0-beta.11 1.0.0-rc 1.0.0", "1.0.0-beta 1.0.0-7 1.0.1-rc"),
    ],
)
def test_constraints(text, allowed, refused):
    constraint, every = versions.constraint(text), f"{allowed} {refused}".split()
    assert [each for each in every if constraint.allows(versions.version(each))] == allowed.split()
    assert not constraint.is_contradictory


def test_what_is_no_version_or_constraint():
    assert not any(map(versions.version, ["1.2", "01.2.3", "1.2.3-01", "v1.2.3", "1.2.3-", "9" * 5000]))
    assert not any(map(versions.constraint, ["", "latest", "^", "1 ||", "1.x.2", ">*", "1.2.x.x", "1 - 2"]))


# Resolution


@pytest.mark.parametrize("path", [BANK, "connectors/bank.yml", "connectors/bank.json", "elsewhere.yaml"])
def test_a_manifest_is_found_and_pinned(path):
    pin = workfile_json.document_digest(bank())
    use = {"version": "^1.2", "digest": pin} | ({} if "/" in path else {"path": path})
    case = Case({"uses": {"bank": use}}, {path: bank(), "banking.py": ""})
    found = case.operation()
    assert (found.name, found.effect, found.pin, found.function) == ("bank.pay", "write", pin, "banking:pay")
    assert found.contract.name == "python.call" and case.fetched == [path, "banking.py"]
    assert (case.codes, case.library.pins, case.library.incomplete) == ([], {"connector:bank": pin}, set())


@pytest.mark.parametrize(
    ("use", "files", "code", "words"),
    [
        (None, {}, "dependency.no_owner", BANK),
        ({"version": "^2"}, {BANK: bank()}, "dependency.no_match", "it is 1.2.0"),
        ({"version": "^1 ^2"}, {BANK: bank()}, DEPENDENCY, "exclude each other"),
        ({"digest": WRONG_PIN}, {BANK: bank()}, DEPENDENCY, workfile_json.document_digest(bank())),
        ({"digest": WRONG_PIN}, {}, DEPENDENCY, "cannot be read"),
        (None, {BANK: bank(), "connectors/bank.json": bank(version="2.0.0")}, "dependency.conflict", "owner"),
        (None, {BANK: bank(), "connectors/bank.json": bank(errors=[])}, "dependency.conflict", "contents"),
        ("gone.yaml", {}, "dependency.missing", "gone.yaml"),
        ("../bank.yaml", {}, "dependency.missing", "outside"),
        (None, {BANK: "a: [1"}, INVALID, f"{BANK}:"),
        (None, {BANK: "[1]"}, INVALID, "connector: bank"),
        (None, {BANK: ""}, INVALID, "connector: bank"),
        (None, {BANK: bank(connector="other")}, INVALID, "connector: bank"),
    ],
)
def test_a_search_that_fails(use, files, code, words):
    case = Case(use and {"uses": {"bank": use}}, files)
    assert case.operation() is None and case.codes == [code] and words in case.told
    assert case.library.incomplete == ({"resolved", "deployment"} if code == DEPENDENCY else set())
    assert not case.library.pins


@pytest.mark.parametrize("kind", ["connector", "filter-package"])
@pytest.mark.parametrize(
    ("record", "expected", "is_incomplete"),
    [
        ({"outcome": "input_missing"}, [], True),
        ({"outcome": "no_owner"}, ["dependency.no_owner"], False),
        ({"outcome": "no_match"}, ["dependency.no_match"], False),
        ({"outcome": "version_conflict"}, [DEPENDENCY], True),
        ({"outcome": "selected", "version": "1.2.0"}, [], False),
        ({"outcome": "selected", "version": "1.2.0", "digest": WRONG_PIN}, [DEPENDENCY], True),
        ({"outcome": "selected", "version": "1.3.0"}, [DEPENDENCY], True),
        ({"outcome": "content_unavailable", "version": "1.2.0"}, [DEPENDENCY], True),
        ({"outcome": "owner_conflict"}, ["dependency.conflict"], False),
        ({"outcome": "identity_conflict"}, ["dependency.conflict"], False),
    ],
)
def test_a_supplied_outcome(kind, record, expected, is_incomplete):
    record = record | {"kind": kind, "namespace": "bank" if kind == "connector" else "money"}
    case = Case(manifests=[bank(), money("1.2.0")], resolution=[record])
    found = case.operation() if kind == "connector" else case.filter()
    assert (case.codes, bool(case.library.incomplete)) == (expected, is_incomplete)
    assert (found is None) == bool(expected or is_incomplete)


def test_the_highest_supplied_version_that_is_allowed():
    offered = [bank({"description": each}, version=each) for each in ("1.2.0", "1.10.0", "2.0.0")]
    assert Case({"uses": {"bank": {"version": "^1"}}}, manifests=offered).operation().description == "1.10.0"


def test_a_manifest_cannot_take_a_built_in_or_reserved_namespace():
    for name, code in (("shell", "dependency.conflict"), ("flow", INVALID)):
        case = Case(manifests=[bank(connector=name)])
        assert case.operation(f"{name}.pay") is None and case.codes == [code]


@pytest.mark.parametrize(
    ("top", "code"),
    [
        ({"uses": ["bank"]}, "document.structure"),
        ({"uses": {"../x": None}}, "document.name"),
        ({"uses": {"bank": 5}}, "document.structure"),
        ({"uses": {"bank": {"verison": "1"}}}, "document.unknown_key"),
        ({"uses": {"bank": {"version": "latest"}}}, "document.structure"),
        ({"uses": {"bank": {"digest": "abc"}}}, "document.structure"),
        ({"uses": {"bank": {"previous": "gone.yaml"}}}, "dependency.missing"),
        ({"uses": {"money": {"version": "2"}}}, "dependency.no_match"),
        ({"uses": {"acme.pay": {"version": "^1"}}}, "dependency.no_match"),
        ({"overlays": "a.yaml"}, "document.structure"),
    ],
)
def test_the_workfile_is_checked_though_no_step_uses_it(top, code):
    assert Case(top, {BANK: bank(), "filters/money.yaml": money()}).codes == [code]


@pytest.mark.parametrize(
    ("name", "code", "words"),
    [
        ("shel.run", "dependency.no_owner", "did you mean shell?"),
        ("file.raed", "action.unknown", "did you mean read?"),
        ("forge.make", "dependency.no_owner", "only graphs"),
        ("refund", "document.name", "shell.run"),
        ("../x.y", "document.name", "shell.run"),
    ],
)
def test_a_wrong_name(name, code, words):
    case = Case()
    assert case.operation(name) is None and case.codes == [code] and words in case.told


# Connectors


def test_the_built_in_connectors():
    case = Case({"uses": {"shell": {"version": "^1"}}})
    effects = {"shell.run": "write", "python.call": "write", "http.request": "write", "file.copy": "safe"}
    effects |= {"file.write": "safe", "file.read": "read", "http.get": "read", "time.now": "read"}
    assert {name: case.operation(name).effect for name in effects} == effects
    for name in ("shell.run", "python.call", "file.read", "file.write", "file.copy"):
        found = case.operation(name)
        assert found.arguments.fields.keys() - {"idempotent"} == found.contract.parameters.keys()
    assert case.trigger("time.schedule").payload.fields == {"scheduled_at": types.TIMESTAMP}
    assert case.trigger("http.webhook").binding == "webhook" and not case.codes and not case.library.pins
    assert case.trigger("time.now") is None and case.codes == ["action.unknown"]


def test_a_plug_in_without_a_manifest():
    found = Case().operation("acme.pay.send")
    assert (found.effect, found.result, found.errors) == ("safe", types.ANY, None)
    assert {name: each.is_optional for name, each in found.arguments.fields.items()} == {
        "to": False,
        "memo": True,
    }


@pytest.mark.parametrize(
    ("arguments", "fits"), [({"to": "string"}, True), ({}, False), ({"to": "string", "cc": "string"}, False)]
)
def test_a_manifest_types_a_plug_in(arguments, fits):
    actions = {"send": {"effect": "write", "arguments": arguments}}
    case = Case(manifests=[bank(connector="acme.pay", actions=actions)])
    assert case.operation("acme.pay.send").contract.name == "acme.pay.send"
    assert case.codes == ([] if fits else ["deployment.capability"])


@pytest.mark.parametrize("is_test", [True, False])
def test_only_a_test_needs_no_implementation(is_test):
    case = Case(manifests=[bank({"python": None, "dry_run": True})], is_test=is_test)
    assert case.operation().delegates_dry_run
    assert case.codes == ([] if is_test else ["deployment.capability"])


@pytest.mark.parametrize(
    ("manifest", "words"),
    [
        (bank(version="1.2"), "semantic version"),
        (bank(action={}), "did you mean actions?"),
        (bank(actions=[]), "maps names"),
        (bank(actions={"pay": 1}), "is a mapping"),
        (bank(actions={"a.b": {}}), "is no name"),
        (bank(connection=[]), "is a mapping"),
        (bank({"effect": None}), "needs an effect"),
        (bank({"idempotency": "key"}), "did you mean keyed?"),
        (bank({"arguments": {"n": "integer"}}), "did you mean int?"),
        (bank({"errors": ["flow.timeout"]}), "the engine's"),
        (bank(errors={"fault.*": "Any"}), "the engine's"),
        (bank({"errors": ["*"]}), "is not a code"),
        (bank({"errors": ["fl*"]}), "is not a code"),
        (bank({"scopes": ["refund"]}, scopes=["refunds"]), "did you mean refunds?"),
        (bank({"python": "banking"}), "MODULE:NAME"),
        (bank({"http": {"path": "/"}}, http={"base_url": "https://b.invalid"}), "one implementation"),
        (bank({"python": None, "http": {"path": "/"}}), "base_url"),
        (bank({"dry_run": True}), "really be performed"),
        (bank({"dry_run": True, "effect": "read"}), "only a write"),
        (bank({"result": "int", "sample": {"result": "5"}}), "must be an int"),
        (bank({"samples": [{"arguments": {"n": 1}}]}), "has no key n"),
        (bank({"samples": {}}), "is a list"),
        (bank(triggers={"paid": {"binding": "name"}}), "other than"),
        (bank(triggers={"paid": {"payload": "int", "sample": {"payload": []}}}), "must be an int"),
    ],
)
def test_a_fault_of_a_manifest_is_told_once_and_in_its_file(manifest, words):
    case = Case(files={BANK: manifest})
    assert [case.operation(), case.operation(), case.trigger("bank.paid")] == [None] * 3
    assert case.codes == [INVALID] and words in case.told and case.told.startswith(BANK)


def test_a_sample_file_is_relative_to_its_manifest():
    manifest = bank({"result": {"fields": {"id": "int"}}, "sample": "../fixtures/pay.json"})
    for files, expected in (
        ({"fixtures/pay.json": {"result": {"id": 1, "more": 2}}}, []),
        ({"fixtures/pay.json": {"result": {}}}, [INVALID]),
        ({}, ["dependency.missing"]),
    ):
        case = Case(files=files | {BANK: manifest})
        case.operation()
        assert case.codes == expected


def test_codes_of_the_manifest_the_action_and_a_vendor():
    found = Case(manifests=[bank({"errors": ["visa.*"]}, errors=["bank.down"])]).operation()
    assert {"bank.down", "visa.*", "action.failed"} <= set(found.errors)
    assert Case(manifests=[bank()]).operation().errors is None


# Compatibility


def takes(**arguments):
    return bank({"arguments": arguments})


def gives(**fields):
    return bank({"result": {"fields": fields}})


NULLABLE = {"type": "int", "nullable": True}
BREAKS = [
    (bank(actions={"old": {"effect": "read"}}), bank(), "action old is gone"),
    (bank({"effect": "read"}), bank(), "another effect"),
    (bank({"idempotency": "keyed"}), bank(), "no longer idempotent"),
    (bank({"python": None, "dry_run": True}), bank(), "dry run"),
    (bank(), bank({"scopes": ["s"]}), "needs the scope s"),
    (bank(errors=["bank.a"]), bank(), "no longer declares bank.a"),
    (takes(a="int"), takes(), "arguments.a is gone"),
    (takes(), takes(a="int"), "new, and required"),
    (takes(a=NULLABLE), takes(a="int"), "now required"),
    (takes(a="number"), takes(a="int"), "takes less"),
    (takes(a={"enum": ["x", "y"]}), takes(a={"enum": ["x"]}), "takes less"),
    (takes(a="list"), takes(a={"type": "list", "items": "int"}), "a[] takes less"),
    (takes(a="map"), takes(a={"fields": {}}), "no longer takes any key"),
    (takes(a={"type": "int", "default": 1}), takes(a={"type": "int", "default": 2}), "default"),
    (gives(a="int"), gives(), "result.a is gone"),
    (gives(a="int"), gives(a=NULLABLE), "result.a may be"),
    (gives(a="float"), gives(a="int"), "result.a may be"),
    (gives(a={"enum": ["x"]}), gives(a={"enum": ["x", "y"]}), "result.a may be"),
    (gives(a={"type": "list", "items": "int"}), gives(a="list"), "a[] may be"),
    (gives(a="map"), gives(a={"fields": {}}), "other keys"),
    (gives(a={"type": "map", "region": "r"}), gives(a="map"), "the region r"),
    (bank(triggers={"t": {}}), bank(), "trigger t is gone"),
    (bank(triggers={"t": {}}), bank(triggers={"t": {"binding": "u"}}), "another binding"),
    (bank(triggers={"t": {"payload": "int"}}), bank(triggers={"t": {}}), "t.payload"),
    (bank(triggers={"t": {}}), bank(triggers={"t": {"settings": {"a": "int"}}}), "t.settings.a"),
    (bank(), bank(connection={"parameters": {"a": "int"}}), "parameters.a is new"),
    (bank(), bank(connection={"credentials": ["key"]}), "key is now required"),
    (bank(connection={"credentials": ["key"]}), bank(), "key is gone"),
]


def compared(old, new, version="1.1.0"):
    case = Case(manifests=[new], previous_manifests=[old | {"version": version}], is_test=True)
    case.operation()
    return case


@pytest.mark.parametrize(("old", "new", "words"), BREAKS, ids=[each[2] for each in BREAKS])
def test_a_break_needs_a_new_major_version(old, new, words):
    case = compared(old, new)
    assert case.codes == [INVALID] and words in case.told
    assert compared(old, new, "0.9.0").codes == compared(new, new).codes == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (bank(actions={}), bank()),
        (bank(), bank({"idempotency": "keyed"})),
        (bank({"scopes": ["s"]}, errors=["bank.a"]), bank(errors=["bank.*"])),
        (takes(a="int", b={"enum": ["x"]}), takes(a="float", b="string", c=NULLABLE)),
        (gives(a=NULLABLE, b="any"), gives(a="int", b="string", c="int")),
        (bank(), bank(connection={"credentials": {"key": {"optional": True}}})),
    ],
)
def test_a_compatible_change(old, new):
    assert compared(old, new).codes == []


def test_a_previous_file():
    uses = {"bank": {"previous": "b.yaml"}, "money": {"previous": "m.yaml"}}
    files = {BANK: bank(), "b.yaml": bank(version="1.3.0"), "m.yaml": money()}
    case = Case({"uses": uses}, files | {"filters/money.yaml": money("1.1.0", gives="number")})
    assert case.codes == [INVALID] * 2 and "is older" in case.told and "cents.gives" in case.told


# Connections

GUARDED = bank({"scopes": ["pay"]}, connection={"parameters": {"base_url": "string"}, "credentials": ["key"]})


def account(**changes):
    given = {"parameters": {"base_url": {"env": "URL"}}, "credentials": {"key": "KEY"}}
    return {"connector": "bank", "granted_scopes": ["pay"]} | given | changes


@pytest.mark.parametrize(
    ("names", "keys", "chosen"),
    [(["a"], {}, "a"), (["a", "default"], {}, "default"), (["a", "default"], {"connection": "a"}, "a")],
)
def test_the_choice_of_a_connection(names, keys, chosen):
    declared = {name: account(credentials={"key": name.upper()}) for name in names}
    declared["web"] = {"connector": "http"}
    for top, files in (({"connections": declared}, {}), (None, {"connections.yaml": declared})):
        case = Case(top, files, manifests=[GUARDED])
        assert case.operation(**keys).connection == chosen and not case.codes
        assert (case.library.secrets, case.library.env) == ((chosen.upper(),), ("URL",))


@pytest.mark.parametrize(
    ("declared", "keys", "words"),
    [
        ({}, {}, "needs a connection with the parameter base_url, the credential key, the scope pay"),
        ({"a": account(), "b": account()}, {}, "choose one"),
        ({"live": account()}, {"connection": "lvie"}, "did you mean live?"),
        ({"a": account(connector="http")}, {"connection": "a"}, "is for http"),
        ({"a": account(parameters={})}, {}, "needs the parameter base_url"),
        ({"a": account(credentials={})}, {}, "needs the credential key"),
        ({"a": account(parameters={"base_url": []})}, {}, "must be a string"),
        ({"a": account(parameters={"base_url": {"env": "a b"}})}, {}, "environment variable"),
        ({"a": account(credentials={"key": "K", "keys": "K"})}, {}, "did you mean key?"),
        ({"a": account(credentials={"key": "sk_live_hunter2"})}, {}, "never written"),
        ({"a": account(), "b": 5}, {}, "is a mapping"),
        ("a: [", {}, "connections.yaml:"),
    ],
)
def test_a_wrong_connection_still_gives_the_operation(declared, keys, words):
    case = Case(files={"connections.yaml": declared}, manifests=[GUARDED])
    assert case.operation(**keys) and case.codes == [CONNECTION] and words in case.told
    assert "hunter2" not in case.told and "sk_live_hunter2" not in case.library.secrets


def test_only_base_url_comes_from_the_environment():
    declared = {"a": {"connector": "bank", "parameters": {"tenant": {"env": "T"}}}}
    case = Case(manifests=[bank(connection={"parameters": {"tenant": "string"}})], connections=declared)
    assert case.operation() and case.codes == [CONNECTION]


def test_a_scope_that_is_not_granted():
    case = Case(manifests=[GUARDED], connections={"a": account(granted_scopes=["read"])})
    assert case.operation() and case.codes == ["deployment.scope"]


def test_connections_in_a_test():
    case = Case({"connections": {"live": account()}}, manifests=[GUARDED], is_test=True)
    assert case.operation().connection == "default" and not case.library.secrets
    assert case.operation(connection="live").connection == "live" and not case.codes
    assert case.operation(connection="other") and case.codes == [CONNECTION]
    for declared, expected in (({}, [CONNECTION]), ({"a": account(credentials={})}, [])):
        case = Case(manifests=[GUARDED], connections=declared, is_test=True)
        assert case.operation() and case.codes == expected


def test_what_needs_no_connection_does_not_read_them():
    case = Case(files={"connections.yaml": {"a": account()}})
    assert case.operation("shell.run").connection is None and not case.fetched
    assert case.operation("http.get").connection is None and not case.codes and not case.library.secrets


def test_an_http_connection():
    web = {
        "connector": "http",
        "parameters": {"base_url": "https://a.invalid"},
        "credentials": {"token": "T"},
    }
    request = Case(connections={"w": web}).operation("http.get").endpoint.request({"url": "/"}, dry_run=False)
    assert (request["base"], request["auth"]["variables"]) == ({"text": "https://a.invalid"}, ["T"])
    for change in ({"parameters": {}}, {"credentials": {"token": "T", "username": "U"}}):
        case = Case(connections={"w": web | change})
        assert case.operation("http.get") and case.codes == [CONNECTION]


def test_the_model_of_an_agent():
    usual = {"base_url": {"env": "OPENAI_BASE_URL"}, "api_key": None, "model": None, "default": True}
    assert Case().model() == Case(is_test=True).model() == usual
    parameters = {"base_url": {"env": "URL"}, "model": "m"}
    case = Case(
        connections={"llm": account(connector="agent", parameters=parameters, credentials={"api_key": "K"})}
    )
    assert case.model() == {"base_url": {"env": "URL"}, "api_key": "K", "model": "m"}
    assert (case.library.secrets, case.codes) == (("K",), [])
    assert case.model(connection="other") == usual and case.codes == [CONNECTION]


# Overlays

REGION = {"fields": {"id": "int"}, "region": "custom"}
EXTENSIBLE = bank(
    {"arguments": {"rows": {"type": "list", "items": REGION}}, "result": REGION},
    triggers={"paid": {"payload": REGION}},
)
OVERLAY = {"overlay": "bank", "version": "^1", "regions": {"custom": {"tier": "string"}}}


def test_an_overlay_extends_a_region_wherever_it_is():
    case = Case({"overlays": ["o.yaml"]}, {"o.yaml": OVERLAY, BANK: EXTENSIBLE})
    found = case.operation()
    for each in (found.result, found.arguments.at("rows").items, case.trigger("bank.paid").payload):
        assert each.fields == {"id": types.INT, "tier": types.STRING}
    assert case.library.pins["overlay:o.yaml"] == workfile_json.document_digest(OVERLAY) and not case.codes


def test_a_supplied_overlay_waits_for_its_connector():
    assert Case(overlays=[OVERLAY]).codes == []
    assert Case(overlays=[OVERLAY], manifests=[EXTENSIBLE]).operation().result.at("tier") == types.STRING


@pytest.mark.parametrize(
    ("listed", "code", "words"),
    [
        ([OVERLAY | {"version": "^2"}], INVALID, "not 1.2.0"),
        ([OVERLAY | {"regions": {"costom": {}}}], INVALID, "did you mean custom?"),
        ([OVERLAY | {"regions": {"custom": {"id": "int"}}}], INVALID, "field id already"),
        ([OVERLAY, OVERLAY], INVALID, "field tier already"),
        ([{"regions": {}}], INVALID, "namespace"),
        ([OVERLAY | {"overlay": "banc"}], "dependency.no_owner", "did you mean bank?"),
        (["gone.yaml"], "dependency.missing", "gone.yaml"),
    ],
)
def test_a_wrong_overlay(listed, code, words):
    case = Case({"overlays": listed}, manifests=[EXTENSIBLE])
    assert case.operation() and case.codes == [code] and words in case.told


# Filter packages


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"expression": None}, "is an expression"),
        ({"expression": "value *"}, "expression: "),
        ({"expression": "valeu"}, "did you mean value?"),
        ({"expression": "[value | money.cents]"}, "core filters"),
        ({"expression": "value | lenght"}, "did you mean length?"),
        ({"expression": "value | length(1)"}, "takes 0 arguments"),
        ({"parameters": {"value": "int"}}, "is not `value`"),
        ({"parameters": {"a": NULLABLE, "b": "int"}}, "comes before"),
        ({"sample": {"value": 1}}, "needs a value and a result"),
        ({"sample": {"value": 1, "result": 10}}, "it is 100"),
        ({"sample": {"value": 1, "result": 100}, "expression": "value / 1"}, "must be an int"),
    ],
)
def test_a_fault_of_a_package(changes, words):
    case = Case(manifests=[money(**changes)])
    assert case.filter() is case.filter() is None and case.codes == [INVALID] and words in case.told


def test_a_fault_in_a_packaged_filter_is_placed_where_it_is_used():
    case = Case(manifests=[money(expression="{{ 1 // value }}")])
    assert case.filter() and case.filter("money.cent") is None and case.codes == ["action.unknown"]
    with pytest.raises(expressions.Fault, match=r"In money\.cents") as raised:
        expressions.parse_bare("1 + 2 + (0 | money.cents)").evaluate({}, case.library.filters)
    assert raised.value.code == "fault.division" and raised.value.at > 8


def test_the_documented_examples():
    page = (REPOSITORY / "docs/connectors.md").read_text()
    manifest, uses, connections, overlays, package = re.findall(r"```yaml\n(.*?)```", page, re.S)
    files = {BANK: manifest, "filters/money.yaml": package, "vendor/crm.yaml": bank(connector="crm")}
    files["released/bank-1.1.0.yaml"] = manifest.replace("1.2.0", "1.1.0")
    case = Case(uses + connections + overlays, files)
    found = case.operation("bank.refund")
    request = found.endpoint.request({"order": "A1", "cents": 5}, dry_run=False)
    assert (request["base"], request["url"], found.effect) == (
        {"env": "BANK_URL"},
        "/orders/A1/refunds",
        "safe",
    )
    assert found.result.at("custom").fields == {"cost_centre": types.STRING} and case.filter()
    both = expressions.parse_bare("[5 | money.cents, 5 | money.cents(10)]")
    assert both.evaluate({}, case.library.filters) == [500, 50] and not case.codes
    reserved = re.search(r"the engine's:(.*?)\.\n", page, re.S)[1]
    assert set(re.findall(r"`(\w+)`", reserved)) == codes.RESERVED_NAMESPACES
