"""One catalog of actions, for graphs and runbooks, and the packages that add to it."""

import json

import pytest

from support.graphs import codes, graph, install, install_lab

BANK = '''
from perdure.plugins import ActionError, Call, Connector

bank = Connector("acme.bank", version="3", description="Payments.")
taken = Connector("shell", version="1")


@bank.action()
def pay(call: Call, to: str, cents: int, memo: str = "") -> dict:
    """Pays someone."""
    if cents > 1000:
        raise ActionError("bank.declined", "too much")
    with open("ledger", "a") as ledger:
        print(to, cents, file=ledger)
    return {"receipt": f"{to}-{cents}", "key": call.idempotency_key}
'''


@pytest.fixture
def project(project):
    install(project, "acme_bank", BANK, "perdure.connectors", bank="bank")
    return project


def paying(**parameters):
    return graph({"id": "pay", "provider": "acme.bank.pay", "parameters": parameters})


def test_a_plug_in_is_listed_and_runs(project):
    assert ["acme.bank.pay", "3", "Pays", "someone."] in map(
        str.split, project.cli("providers").out.splitlines()
    )
    project.write("g.yaml", paying(to="ann", cents=5))
    (node,) = project.cli("run", "g.yaml", "--json").json()["run"]["nodes"]
    assert node["outputs"]["receipt"] == "ann-5" and node["outputs"]["key"]
    project.write("g.yaml", paying(to="ann", cents=5000))
    assert codes(json.loads(project.cli("run", "g.yaml", "--json").out)["run"]) == ["bank.declined"]


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize(
    "parameters, code",
    [({"to": "ann"}, "node.parameters.missing"), ({"to": "ann", "cents": "lots"}, "node.parameters.invalid")],
)
def test_parameters_are_checked_before_anything_runs(project, parameters, code):
    project.write("g.yaml", paying(**parameters))
    assert codes(json.loads(project.cli("validate", "g.yaml", "--json").out)) == [code]


def test_a_runbook_reaches_every_kind_of_action_and_repeats_none(project):
    install_lab(project)
    project.write(
        "flow.md",
        """\
        <Action name="acme.bank.pay" with={{to: "ann", cents: 5}} as="paid" />
        <Action name="file.write" with={{path: "note.txt", content: paid.receipt}} />
        <Action name="shell.run" with={{script: "cat note.txt"}} as="shown" />
        <Action name="lab.add" with={{n: 4}} as="sum" />
        <Action name="python.call" with={{function: "math:gcd", args: [12, 18]}} as="gcd" />
        <Approve>Go on?</Approve>
        {shown.stdout} {sum.total} {gcd}
        """,
    )
    assert project.cli("start", "flow.md", "--id", "r").code == 2
    project.answer({"approved": True})
    assert project.cli("resume", "r").out.strip() == "ann-5 4 6"
    assert project.lines() == ["ann 5"]


def test_an_unknown_action_in_a_runbook_is_found_by_validate(project):
    project.write("flow.md", '<Action name="acme.bank.py" />\n')
    result = project.cli("validate", "flow.md")
    assert result.code == 1 and "flow.md:1:" in result.out and "did you mean" in result.out


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize(
    "target, kind", [("Nothing", "load_failed"), ("pay", "invalid"), ("taken", "duplicate")]
)
def test_a_broken_plug_in_is_named(project, target, kind):
    install(project, "acme_bank", BANK, "perdure.connectors", bank="bank", other=target)
    result = project.cli("providers", "--json")
    assert (result.code, codes(json.loads(result.out))) == (1, [f"provider.discovery.{kind}"])
