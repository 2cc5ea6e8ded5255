"""The manual's fenced examples, taken from its pages and run."""

import hashlib
import json
import re
import shlex
import shutil
import socket
import sys
import textwrap
import tomllib
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from support.graphs import graph, install, shell
from support.project import REPOSITORY, fence, until
from support.served import Served
from support.servers import ChatServer, Server, calls, finishes, reply
from support.workfiles import sh

# The tutorial has a test of its own. Two pages need servers or the benchmark, and one has only diagrams.
PAGES = [REPOSITORY / "README.md", *(REPOSITORY / "docs").glob("*.md")]
FENCES = {
    page.name: [
        each.content for each in MarkdownIt("commonmark").parse(page.read_text()) if each.type == "fence"
    ]
    for page in PAGES
    if page.name not in ("tutorial.md", "fleet.md", "performance.md", "architecture.md")
}

# An example is known by its page, and by words that no other example there has.
ELSEWHERE = {
    "docs/test_sessions_page.py": [("sessions.md", "shell: session"), ("sessions.md", "Pick a name")],
    "engine/test_fan_out.py": [("rolling.md", "<Each"), ("workfiles.md", "rethrow")],
    "docs/test_screens_page.py": [("command-line.md", "perdure list"), ("command-line.md", "to come")],
    "docs/test_control_page.py": [("control.md", "--skip announce"), ("control.md", "keep_on_failure")],
    "runs/hooks/test_notify.py": [
        ("hooks.md", each) for each in ("workflow:", "export TEAM_URL", "ONCALL_URL")
    ],
    "test_wheel.py": [("README.md", "pip install")],
    "web/test_api_docs.py": [("api.md", "api()"), ("webhooks.md", "triggers:"), ("webhooks.md", "curl")],
    "languages/workfile/test_expressions.py": [
        ("expressions.md", each) for each in ("-7 //", "group_by", "from_unix")
    ],
}
CLAIMS = [claim for claims in ELSEWHERE.values() for claim in claims]


def having(page, words):
    return [each for each in FENCES[page] if words in each]


def takes(page, **examples):
    """Claims examples, and passes each to the test under its keyword."""
    CLAIMS.extend((page, words) for words in examples.values())
    texts = [next(iter(having(page, words)), None) for words in examples.values()]
    return pytest.mark.parametrize(list(examples), [pytest.param(*texts, id=page)])


def test_each_claim_is_of_one_example():
    assert [claim for claim in CLAIMS if len(having(*claim)) != 1] == []
    assert [name for name in ELSEWHERE if not (REPOSITORY / "tests" / name).exists()] == []


def test_every_example_is_claimed_by_a_test():
    claimed = {(page, text) for page, words in CLAIMS for text in having(page, words)}
    assert [(page, text) for page in FENCES for text in FENCES[page] if (page, text) not in claimed] == []


@pytest.fixture(autouse=True)
def surroundings(project):
    path = f"{project.root / 'bin'}:{Path(sys.executable).parent}:{project.env['PATH']}"
    project.env |= {"PATH": path, "no_proxy": "127.0.0.1"}


def program(project, name, script):
    project.write(f"../bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)


def typed(project, script):
    """The result of each line."""
    return [project.cli(line, launcher=["bash", "-c"]) for line in script.splitlines()]


def codes(results):
    return [each.code for each in results]


def printed(result):
    assert result.code == 0, result.err
    return result.out.strip()


def steps(fragment, inputs="{}", outputs="{}"):
    return f"inputs: {inputs}\nsteps:\n{fragment}outputs: {outputs}\n"


def released(project):
    """The README's run, approved and completed, as `first`."""
    project.start(having("README.md", "<Approve>")[0], {"version": "1.4.0"}, id="first", file="release.md")
    project.answer({"approved": True}, "first")
    assert project.resume("first").status == "completed"


# The README, and Python


@pytest.mark.slow
@takes("README.md", runbook="<Approve>", script="perdure start")
def test_the_first_run(project, runbook, script):
    project.write("release.md", runbook)
    assert codes(typed(project, script)) == [2, 0, 0, 0]
    assert project.lines("published.txt") == ["built 1.4.0"]


@takes("python.md", starting="perdure.start", hosting="hosting")
def test_python(project, starting, hosting):
    project.write("release.md", having("README.md", "<Approve>")[0])
    assert project.cli(launcher=[sys.executable, "-c", starting + hosting]).code == 0
    assert project.lines("published.txt") == ["built 1.4.0"]
    assert project.status("hello").state == "completed"


# Gates


@takes("gates.md", runbook="<Approve", script="restart.md")
def test_a_two_person_gate(project, runbook, script):
    project.write("restart.md", runbook)
    results = typed(project, script)
    assert codes(results) == [2, 0, 0]
    assert "restarting web, on the word of {go.by}" in results[0].err
    assert "1 of the 2" in results[1].err
    assert "restarting web, on the word of bob" in results[2].out


@takes("gates.md", workfile="ask:", script="deploy.yaml")
def test_gates_in_a_workfile(project, workfile, script):
    project.write("deploy.yaml", workfile)
    assert codes(typed(project, script)) == [2, 0, 2, 0]
    assert "deploying to eu for ann" in project.cli("logs", "w1").err


@takes("gates.md", nodes="gate.approve", script="publish.yaml")
def test_a_gate_in_a_graph(project, nodes, script):
    project.write("publish.yaml", nodes)
    assert codes(typed(project, script)) == [2, 0]
    assert "published for ann" in printed(project.cli("logs", "g1"))


# Runbooks


@takes("runbooks.md", front="title: Deploy", command="make dist", use="<Notify")
def test_front_matter_a_command_and_a_component(project, front, command, use):
    program(project, "make", 'echo "make $*"; sh "$PERDURE_BUNDLE/scripts/check.sh"')
    project.write("scripts/check.sh", "echo checked")
    project.write("Notify.md", "---\nprops: {channel: {type: string}}\n---\n#{props.channel}: <Content />")
    project.write("deploy.md", f"{front}{{meta.title}} {{props.replicas}}\n\n{command}\n{use}[{{text}}]")
    out = printed(project.cli("start", "deploy.md", "--id", "r", "--props-version", "1.4.0"))
    assert " ".join(out.split()) == "Deploy 3 make dist VERSION=1.4.0 checked [#ops: Deployed 1.4.0.]"
    assert "Deploy the API" in printed(project.cli("status", "r"))


@takes("runbooks.md", block="PERDURE_BINDINGS")
def test_reading_the_bindings_file(project, block):
    run = project.start("---\nprops: {message: {type: string}}\n---\n" + block, {"message": "it's $(x)"})
    assert (run.status, run.out.strip()) == ("completed", "it's $(x)")


@pytest.mark.parametrize(("notes", "said"), [("TODO: pack\n", "Still to do: TODO: pack"), ("Done.\n", "")])
@takes("runbooks.md", block="grep TODO")
def test_reading_an_exit_code(project, block, notes, said):
    project.write("notes.txt", notes)
    done = project.start(block)
    assert (done.status, done.out.strip()) == ("completed", said)


@takes("runbooks.md", daemon="http.server", waiting="connect_ex")
def test_a_daemon_is_waited_for(project, daemon, waiting):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    assert "--bind 127.0.0.1" in daemon
    project.write("hello.txt", "served")
    source = f'{daemon}\n{waiting}\n<Fetch url="http://127.0.0.1:8123/hello.txt" as="got" />{{got.body}}'
    assert printed(project.cli("run", "-e", source.replace("8123", str(port)))) == "served"


@takes("runbooks.md", line="XMD_SERVICE_READY")
def test_a_service_says_that_it_is_ready(project, line):
    service = f"""
        import os, signal, socket
        host, port = os.environ["XMD_SERVICE_HOST"], os.environ["XMD_SERVICE_PORT"]
        listener = socket.create_server((host, int(port)))
        line = {line.strip()!r}.replace("8123", port)
        print(line.replace("…", os.environ["XMD_SERVICE_TOKEN"]), flush=True)
        signal.pause()
    """
    project.write("service.py", service)
    using = fence('open("host", "w").write(web.hostname)', "python ephemeral eval")
    printed(project.cli("run", "-e", fence("python3 service.py", "bash service=web exec") + using))
    assert project.read("host") == "127.0.0.1"


@takes("elements.md", answers="<Answers>")
def test_answers(project, answers):
    project.write("Deploy.md", "<Approve>Deploy 1.4.0 to eu?</Approve>Deployed.")
    project.write("flow.md", "---\nprops: {region: {type: string}}\n---\n" + answers)
    assert printed(project.cli("run", "flow.md", "--props-region", "eu")) == "Deployed."
    assert project.cli("run", "flow.md", "--props-region", "us").code == 1


@takes("eval.md", block="js eval")
def test_an_eval_block(project, block):
    hosts = [{"name": name, "zone": "eu", "live": name != "b"} for name in "abc"]
    listing = fence(f"echo '{json.dumps(hosts)}'", 'bash exec as="listing"')
    run = project.start(f'{listing}{block}<Let as="last" value={{label(hosts[1])}} /> {{last}}')
    assert " ".join(run.out.split()) == "Found 2 hosts. c (eu)"


@takes("actions.md", element="<Action", module="Connector(", entry="entry-points")
def test_actions(project, element, module, entry):
    ((group, points),) = tomllib.loads(entry)["project"]["entry-points"].items()
    name, target = points["bank"].split(":")
    install(project, name, module, group, bank=target)
    paying = '{divisor}<Action name="acme.bank.pay" with={{to: "a", cents: divisor - 6}} />'
    result = project.cli("run", "-e", element + paying)
    assert (result.code, result.out.strip()) == (1, "6") and "there is nothing to pay" in result.err


@takes("secrets.md", front="DEPLOY_TOKEN", block="vault")
def test_secrets(project, front, block):
    program(project, "kubectl", 'echo "$@" | tee ledger')
    program(project, "vault", "printf %s%s opens esame7")
    project.env |= {"AWS_PROFILE": "prod"}
    front = front.replace("workflow:", "props: {region: {default: eu}}\nworkflow:")
    project.write("flow.md", front + block + fence('kubectl "$DEPLOY_TOKEN" {login.stdout}'))
    refused = project.cli("start", "flow.md")
    assert refused.code == 1 and "DEPLOY_TOKEN" in refused.err
    assert printed(project.cli("start", "flow.md", env={"DEPLOY_TOKEN": "swordfish"})) == "*** ***"
    assert project.lines() == ["swordfish opensesame7"]
    assert not re.search(b"swordfish|opensesame7", b"".join(project.stored().values()))


@takes("workspace.md", key="isolated", script="perdure files")
def test_an_isolated_workspace(project, key, script):
    project.start(
        f"---\n{key}---\n" + fence("echo 1 > a", "bash exec id=build") + fence("echo 2 > a"), id="RUN"
    )
    listed, extracted = typed(project, script)
    assert "a" in printed(listed).split() and extracted.code == 0
    assert (project.read("a"), project.read("out/a")) == ("", "1\n")


@takes("testing.md", test="<Test", script="perdure test")
def test_a_test(project, test, script):
    project.write("release.md", having("README.md", "<Approve>")[0])
    project.write("t/release.test.md", test)
    for result in typed(project, script):
        assert result.code == 0 and "1 passed, 0 failed" in result.out + result.err
    assert "a declined release" in project.read("report.xml") and not project.read("published.txt")


# Graphs and builds


@takes("graphs.md", words="id: words", matrix="axes:")
def test_a_graph_and_a_matrix(project, words, matrix):
    project.write("notes.txt", "two words")
    project.write("words.yaml", words)
    assert project.cli("run", "words.yaml").out == "2\n"
    project.write("sizes.yaml", matrix)
    project.write("resize.yaml", graph(shell("a", "echo ${matrix.pixels}")))
    assert project.cli("matrix", "run", "sizes.yaml").out == "320\n1280\n"


@pytest.mark.skipif(not shutil.which("pandoc"), reason="needs pandoc")
@takes("builds.md", site="id: site")
def test_a_build(project, site):
    project.write("notes.txt", "two words")
    project.write("site.yaml", site)
    assert project.cli("build", "site.yaml").code == 0 and "two words" in project.read("dist/notes.html")


@pytest.mark.sampled(every=4)
@takes("validation.md", report="id: report")
@pytest.mark.parametrize(
    ("title", "is_published"), [("Sales", True), ("draft", True), (7, False), ("Project Nightjar", False)]
)
def test_validation_and_hygiene(project, report, title, is_published):
    project.write("report.yaml", report)
    project.write("report.schema.json", '{"properties": {"title": {"type": "string"}}}')
    project.write("measure.py", f"print({json.dumps({'title': title})!r})")
    result = project.cli("build", "report.yaml")
    assert (result.code == 0, bool(project.read("dist/report.json"))) == (is_published, is_published)


# Workfiles


@takes("workfiles.md", workfile="name: greet", command="perdure start")
@takes("testing.md", case="workfile: greet.yaml")
def test_a_workfile_and_its_case(project, workfile, command, case):
    project.write("greet.yaml", workfile)
    project.write("greet.test.yaml", case)
    assert typed(project, command)[0].json() == {"greetings": ["Hello, Ann", "Hello, Bo"]}
    assert project.cli("test").code == 0


@takes("workfiles.md", fragment="undo:")
def test_a_recovery(project, fragment):
    actions = "{reserve: {effect: write, result: {fields: {id: string}}}, release: %s}"
    actions %= "{effect: write, arguments: {id: string}}"
    project.write("connectors/stock.yaml", f"{{connector: stock, version: 1.0.0, actions: {actions}}}")
    project.write(
        "connectors/post.yaml",
        "{connector: post, version: 1.0.0, errors: [post.full], actions: {book: {effect: write}}}",
    )
    project.write("ship.yaml", steps(fragment, outputs='{id: "{{ reserve.id }}"}'))
    case = """
        workfile: ship.yaml
        actions:
          - {step: reserve, outcome: success, result: {id: first}}
          - {step: ship, outcome: failure, code: post.full}
          - {step: reserve.(undo), with: {id: first}, outcome: success, result: {}}
          - {step: reserve, outcome: success, result: {id: second}}
          - {step: ship, outcome: success, result: {}}
        expect: {outcome: completed, outputs: {id: second}}
    """
    project.write("ship.test.yaml", case)
    result = project.cli("test")
    assert result.code == 0, result.out + result.err


@takes("workfiles.md", machine="initial: open")
def test_states(project, machine):
    project.write("order.yaml", machine)
    assert project.cli("start", "order.yaml").code == 2
    case = """
        workfile: order.yaml
        events:
          - {step: "open[0].payment", outcome: received, event: {amount: 5}}
          - {step: "open[1].payment", outcome: received, event: {amount: 2}}
          - {step: "open[2].payment", outcome: timeout}
        expect: {outcome: completed, outputs: {paid: 7}}
    """
    project.write("order.test.yaml", case)
    result = project.cli("test")
    assert result.code == 0, result.out + result.err


@takes("workfiles.md", step="agent:")
def test_an_agent(project, step):
    order = "{effect: read, arguments: {id: string}, python: 'shop:order'}"
    project.write("connectors/shop.yaml", f"{{connector: shop, version: 1.0.0, actions: {{order: {order}}}}}")
    project.write("shop.py", "def order(id):\n    return f'{id} is settled'\n")
    project.write("triage.yaml", steps(step, "{order: string}", '{paid: "{{ triage.paid }}"}'))
    with ChatServer(calls(("shop.order", {"id": "A1"})), finishes({"paid": True})) as model:
        env = model.environment | {"OPENAI_API_KEY": "none"}
        assert project.cli("run", "triage.yaml", "--props-order", "A1", env=env).json() == {"paid": True}
    assert b"Is order A1 paid?" in model.seen[0].body and b"A1 is settled" in model.seen[1].body


@takes("expressions.md", values="braces:", template="{% for")
def test_expressions_and_a_template(project, values, template):
    project.write("lines.txt", template)
    fragment = """\
        - {id: look, set: {json: {lines: [{name: A&B, count: 2}, {name: C, count: 1}, {name: D, count: 0}]}}}
        - {id: text, template: lines.txt, with: {order: "{{ look.json }}"}}
    """
    outputs = '\n  text: "{{ text }}"\n' + textwrap.indent(values, "  ")
    project.write("flow.yaml", steps(textwrap.dedent(fragment), "{order: string}", outputs))
    assert project.cli("run", "flow.yaml", "--props-order", "a/1").json() == {
        "count": 3,
        "url": "https://shop.example/a%2F1",
        "braces": "{{ stays as it is }}",
        "text": "2 \N{MULTIPLICATION SIGN} A&amp;B\nC\n(none left)\n{{ this }} is kept as written.\n",
    }


@takes("http.md", step="id: pay")
def test_a_request(project, step):
    with Server(reply(201, json={"id": 7})) as bank:
        step = step.replace("https://bank.example", bank.url)
        project.write("pay.yaml", steps(step, "{order: string}", '{id: "{{ pay.json.id }}"}'))
        assert project.cli("run", "pay.yaml", "--props-order", "a/1").json() == {"id": 7}
    (sent,) = bank.seen
    assert (sent.method, sent.path, sent.json) == ("POST", "/orders/a%2F1/refunds", {"amount": 5})
    assert sent.headers["Idempotency-Key"]


@takes("http.md", both="save_to:")
def test_a_download_and_an_upload(project, both):
    with Server(reply(200, b"\x89PNG")) as server:
        both = both.replace("https://files.example", server.url).replace("https://cdn.example", server.url)
        project.write("files.yaml", "steps:\n" + both)
        assert project.cli("run", "files.yaml").code == 0
    assert server.seen[1].body == (project.dir / "assets/logo.png").read_bytes() == b"\x89PNG"


@takes("http.md", shared="base_url:", own="dry_run:")
def test_a_manifests_http_sections(project, shared, own):
    head = "connector: bank\nversion: 1.0.0\nerrors: [bank.not_found]\nconnection: {credentials: [token]}\n"
    action = "effect: write\narguments: {order: string}\nerrors: [bank.declined]\n" + own
    flow = steps("- {id: pay, action: bank.refund, with: {order: A1}}\n", outputs='{refund: "{{ pay }}"}')
    project.write("pay.yaml", flow + "connections: {live: {connector: bank, credentials: {token: TOKEN}}}")
    project.env["TOKEN"] = "swordfish"
    with Server(reply(json={"refund": "r1"}), reply(402), reply(404)) as bank:
        shared = shared.replace("https://bank.example", bank.url)
        project.write(
            "connectors/bank.yaml", f"{head}{shared}actions:\n  refund:\n{textwrap.indent(action, '    ')}"
        )
        assert project.cli("start", "pay.yaml", "--dry-run").json() == {"refund": "r1"}
        assert "bank.declined" in project.cli("run", "pay.yaml").err
        assert "bank.not_found" in project.cli("run", "pay.yaml").err
    path = "/v1/orders/A1/refunds"
    assert [each.path for each in bank.seen] == [f"{path}?validate_only=true", path, path]
    assert bank.seen[0].headers["Authorization"] == "Bearer swordfish"


@takes(
    "connectors.md",
    manifest="# connectors/bank.yaml",
    uses="uses:",
    connections="connections:",
    overlays="overlays:",
    package="filter_package:",
)
def test_a_connector(project, manifest, uses, connections, overlays, package):
    project.write("connectors/bank.yaml", manifest)
    project.write("released/bank-1.1.0.yaml", manifest.replace("1.2.0", "1.1.0"))
    project.write("vendor/crm.yaml", "{connector: crm, version: 1.0.0, actions: {look: {effect: read}}}")
    project.write("filters/money.yaml", package)
    step = '- {id: pay, action: bank.refund, with: {order: A1, cents: "{{ 5 | money.cents }}"}}\n'
    flow = steps(step, outputs='{centre: "{{ pay.custom.cost_centre }}"}')
    project.write("pay.yaml", uses + connections + overlays + flow)
    with Server(reply(json={"id": "r1", "custom": {"cost_centre": "ops"}})) as bank:
        result = project.cli("run", "pay.yaml", env={"BANK_URL": bank.url, "BANK_TOKEN": "swordfish"})
    assert result.json() == {"centre": "ops"}
    assert [(each.path, each.json) for each in bank.seen] == [("/orders/A1/refunds", {"cents": 500})]


@takes("schedules.md", workfile="triggers:", session="perdure cron")
def test_a_schedule(project, workfile, session):
    project.write("nightly.yaml", workfile)
    case = """
        workfile: nightly.yaml
        trigger: {binding: nightly, payload: {scheduled_at: "2025-03-29T01:30:00Z"}}
        expect: {outcome: completed, bindings: {due: "2025-03-29T01:30:00Z"}}
    """
    project.write("nightly.test.yaml", case)
    result = project.cli("test")
    assert result.code == 0, result.out + result.err
    command, shown = session.split("\n", 1)
    assert project.cli(*shlex.split(command)[2:]).out == shown


# What is done with a run


def prepare(project):
    """The release example's run, approved, with publishing still to do."""
    shutil.copytree(REPOSITORY / "examples/release", project.dir, dirs_exist_ok=True)
    project.start(None, {"version": "1.4.0"}, id="release-1.4.0", file="prepare-release.md")
    project.answer({"approved": True}, "release-1.4.0")


@pytest.mark.sampled(every=2)
@takes("forks.md", script="the cause was outside")
@pytest.mark.parametrize("line", [0, 1])
def test_a_retry(project, script, line):
    prepare(project)
    obstacle = project.write("registry", "not a folder")
    assert project.resume("release-1.4.0").status == "failed"
    obstacle.unlink()
    corrected = project.read("prepare-release.md").replace('echo "greeter', 'echo "corrected')
    project.write("prepare-release.md", corrected)
    assert len(script.splitlines()) == 2
    (retried,) = typed(project, script.splitlines()[line])
    assert retried.code == (0, 2)[line]
    if line == 1:
        # The corrected command is not the one that was approved.
        run_id = re.search(r"workflow run: (\S+)", retried.err)[1]
        project.answer({"approved": True}, run_id)
        assert project.resume(run_id).status == "completed"
    assert project.lines("registry/index.txt") == [("greeter 1.4.0", "corrected 1.4.0")[line]]


@takes("forks.md", script="--at build")
def test_a_fork(project, script):
    prepare(project)
    assert project.resume("release-1.4.0").status == "completed"
    history, fork = typed(project, script)
    assert "build" in printed(history)
    assert fork.code == 2 and "Publish greeter 1.4.0 to staging?" in fork.out + fork.err


@takes("forks.md", script="perdure export")
def test_an_artifact(project, script):
    prepare(project)
    exporting, rest = script.split("\n", 1)
    printed(typed(project, exporting)[0])
    project.env["PERDURE_RUNS"] = str(project.root / "another-machine")
    status, fork = typed(project, rest)
    assert "release-1.4.0" in printed(status)
    assert fork.code == 2 and "Publish greeter 1.4.0 to registry?" in fork.out + fork.err


@takes("forks.md", command="perdure prune")
def test_pruning(project, command):
    released(project)
    assert "first" not in printed(typed(project, command)[0])
    assert "first" in printed(typed(project, command.replace("30d", "1ms"))[0])
    assert project.status("first").state == "completed"


def refunded(project):
    step = "- {id: pay, action: shell.run, with: {script: echo paid}}\n"
    project.write("refund.yaml", steps(step, "{order: string}"))
    printed(project.cli("start", "refund.yaml", "--id", "refund-7", "--props-order", "A1"))


@takes("records.md", transcript="--timestamps")
def test_a_steps_log_with_times(project, transcript):
    command, shown = transcript.removeprefix("$ ").splitlines()
    step = "- {id: build, action: shell.run, with: {script: echo compiled 214 files}}\n"
    project.write("release.yaml", steps(step))
    printed(project.cli("start", "release.yaml", "--id", "release-7"))
    (result,) = typed(project, command)
    assert re.sub(r"\d", "0", result.out + result.err) == re.sub(r"\d", "0", shown + "\n")


@takes("recovery.md", script="import-7")
def test_resolving_several_steps(project, script):
    waiting = 'echo "$N" >> ledger; until [ -e go ]; do sleep 0.05; done'
    rows = {"in": list(range(10)), "as": "n", "concurrency": 10}
    rows["steps"] = [sh("row", waiting, {"N": "{{ n | string }}"})]
    project.write("import.json", json.dumps({"steps": [{"id": "load", "for_each": rows}]}))
    runner = project.spawn("start", "import.json", "--id", "import-7")
    until(lambda: len(project.lines()) == 10)
    runner.kill()
    runner.wait()
    project.write("go", "")
    until(lambda: not project.status("import-7").survivors)
    assert codes(typed(project, script)) == [0, 0]
    printed(project.cli("resume", "import-7"))
    assert sorted(project.lines()[10:]) == list("01245679")


@takes("actions.md", module="csv.DictReader")
def test_a_function_that_needs_no_fork(project, module):
    project.env["OWN_PROCESS"] = "/proc/self"  # Code that names /proc itself is always forked.
    process = "def process(): return os.path.realpath(os.environ['OWN_PROCESS'])"
    project.write("sums.py", f"import os\n{module}\n{process}\n")
    project.write("orders.csv", "cents\n5\n7\n")
    total = {"function": "sums:total", "kwargs": {"orders": "orders.csv"}}
    pair = total, {"function": "sums:process"}
    body = [{"id": f"s{n}", "action": "python.call", "with": pair[n % 2]} for n in range(40)]
    outputs = {"total": "{{ s38 }}", "before": "{{ s37 }}", "after": "{{ s39 }}"}
    project.write("flow.json", json.dumps({"steps": body, "outputs": outputs}))
    given = project.cli("start", "flow.json").json()
    assert (given["total"], given["before"]) == (12, given["after"])


@takes("records.md", command="--classes")
def test_reducing_by_class(project, command):
    refunded(project)
    printed(typed(project, command)[0])
    assert project.cli("status", "refund-7", "--json").json()["removed"] == ["inputs", "results"]


@takes("records.md", command="--payload")
def test_reducing_by_payload(project, command):
    refunded(project)
    printed(typed(project, command)[0])
    step = project.cli("status", "refund-7", "--step", "pay", "--json").json()
    payloads = step["binding"], step["attempts"][0]["result"], step["attempts"][0]["arguments"]
    assert [each["state"] for each in payloads] == ["removed", "removed", "present"]


@pytest.mark.slow
@takes("report.md", script="perdure report")
def test_reports(project, script):
    released(project)
    printed(project.cli("export", "first", "--output", "first.xmd"))
    for line, result in zip(script.splitlines(), typed(project, script), strict=True):
        assert result.code == 0, result.err
        report = (project.dir / line.split()[-1]).read_bytes()
        assert b"1.4.0" in report and hashlib.sha256(report).hexdigest() in result.out + result.err


@takes("storage.md", formula="bundle hash")
def test_the_hashes(project, formula):
    def field(text):
        return len(text.encode()).to_bytes(4) + text.encode()

    of_source, of_bundle = map(field, re.findall(r'field\("(.*?)"\)', formula))
    files = {"A.md": b"a", "flow.md": b"---\nworkflow: {components: {A: A.md}}\n---\n<A />"}
    hashed = of_bundle + field("flow.md") + len(files).to_bytes(4)
    for path, content in files.items():
        project.write(path, content)
        length = len(content).to_bytes(8)
        hashed += field(path) + hashlib.sha256(of_source + length + content).digest() + length
    hashed += (1).to_bytes(4) + field("A") + field("A.md")
    project.start()
    definition = project.cli("status", "r", "--json").json()["record"]["definition"]
    assert definition["bundleHash"] == hashlib.sha256(hashed).hexdigest()


# The server


@pytest.mark.slow
@takes("server.md", session="$ perdure serve", script="--served")
@takes("api.md", error='{"error"')
def test_the_server(project, session, script, error):
    command, shown = session.split("\n", 1)
    project.write("release.md", having("README.md", "<Approve>")[0])
    (project.dir / "workflows").mkdir()
    with Served(project, *command.split()[3:], token=None) as server:
        assert server.log.startswith(shown.replace("…", server.token).replace("8470", str(server.port)))
        assert codes(typed(project, script)) == [2, 0, 0]
        assert until(lambda: project.lines("published.txt")) == ["built 1.4.0"]
        given, stated = server.client.get("/api/runs/frist").json()["error"], json.loads(error)["error"]
    assert given["code"] == stated["code"] and given["message"].startswith(stated["message"].rstrip("…"))
