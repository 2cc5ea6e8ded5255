"""Which steps go to which workers, in each form, and what the evidence says of it."""

import json
import subprocess
import sys

import pytest

from support.fleet import noting, program
from support.graphs import checked, graph, shell
from support.project import fence, until
from support.served import Served
from support.servers import Server, reply
from support.workfiles import get, sh

WHO = 'echo "${PERDURE_WORKER:-here}"'


def test_a_runbooks_marked_steps_go_to_their_queue_and_the_evidence_names_the_worker(project, fleet):
    fleet.hire("one")
    fleet.hire("gpu", queue=(gpu := f"{fleet.queue}-gpu"))
    marked = f"bash runs_on={gpu} exec"
    source = [
        fence(WHO, "bash exec id=plain"),
        fence(f'{WHO}; [[ $PWD == "$PERDURE_WORKER_DIR"/* ]]; echo oh >&2', f"{marked} id=marked"),
        fence(WHO, "bash runs_on=local exec id=local"),
        fence("import os\nwho = os.environ['PERDURE_WORKER']\nbig = 2**70", f"python runs_on={gpu} eval"),
        fence("output(f'{who} {big}')", "python runs_on=local eval"),
        f'\n<Action name="shell.run" runs_on="{gpu}" with={{{json.dumps({"script": WHO})}}} />\n',
    ]
    project.write("flow.md", "".join(source))
    result = fleet.start("flow.md")
    assert (result.code, result.out.split()) == (0, ["one", "gpu", "here", "gpu", str(2**70), "gpu"]), (
        result.err
    )
    assert "oh\n" in result.err
    assert project.cli("logs", "r").out == result.out
    assert [(each["queue"], each["worker"]) for each in fleet.attempts("marked")] == [(gpu, "gpu")]
    assert "worker" not in fleet.attempts("local")[0]
    assert "exit 0 on gpu" in project.cli("history", "r", "--verbose").out
    steps = {each["step_id"]: each for each in checked(project.cli("evidence", "r").json())["steps"]}
    assert "on the worker one," in steps["plain"]["diagnostics"][0]["message"]
    project.cli("report", "r", "--output", "r.html")
    assert "on gpu" in project.read("r.html")

    without_default = project.cli("start", "flow.md", *fleet.bare)
    assert without_default.out.split()[:3] == ["here", "gpu", "here"]


def test_without_temporal_runs_on_changes_nothing_and_is_no_part_of_a_step(project):
    project.write("flow.md", fence(WHO, "bash runs_on=gpu exec") + "<Approve>Go?</Approve>\n")
    assert project.cli("start", "flow.md", "--id", "r").out.strip() == "here"
    project.write("flow.md", fence(WHO, "bash runs_on=cpu exec"))
    assert project.cli("fork", "r", "--at", "1", "flow.md").code == 0


def test_a_workfiles_steps_inherit_a_queue_and_keep_their_values_exact(project, fleet):
    fleet.hire("one")
    project.write(
        "sub/child.md",
        "---\nreturns: {type: string}\n---\n" + fence(WHO + ' > "$SHARED/child"') + '<Return value="x" />',
    )
    exact = {"function": "builtins:max", "args": [[-0.0, 9223372036854775807, 1.0]]}
    inner = [
        sh("who", WHO),
        {"id": "most", "action": "python.call", "with": exact},
        {"id": "c", "call": "sub/child.md"},
    ]
    loop = {"id": "loop", "runs_on": fleet.queue, "for_each": {"in": [1], "as": "i", "steps": inner}}
    outputs = {
        "in": "{{ loop.items[0].who.stdout }}",
        "most": "{{ loop.items[0].most }}",
        "out": "{{ out.stdout }}",
    }
    project.write("flow.json", json.dumps({"steps": [loop, sh("out", WHO)], "outputs": outputs}))
    result = project.cli("start", "flow.json", *fleet.bare, "--objects", str(fleet.objects))
    assert result.json() == {"in": "one\n", "most": 9223372036854775807, "out": "here\n"}
    assert project.read("child") == "one\n"


def test_a_request_over_http_goes_to_a_worker_only_if_it_says_so(project, fleet):
    fleet.hire("one")
    with Server(reply(200, "hello")) as server:
        steps = [get("far", server.url, runs_on=fleet.queue), get("near", server.url)]
        project.write("flow.json", json.dumps({"steps": steps, "outputs": {"body": "{{ far.body }}"}}))
        assert fleet.start("flow.json").json() == {"body": "hello"}
    assert [fleet.attempts(step)[0].get("worker") for step in ("far", "near")] == ["one", None]


def test_a_matrix_spreads_over_two_workers_without_jobs_and_jobs_bounds_it(project, fleet):
    fleet.hire("one", "two", jobs=1)
    meet = (
        'touch "$SHARED/$PERDURE_WORKER"; until [ -e "$SHARED/one" -a -e "$SHARED/two" ]; do sleep 0.05; done'
    )
    project.write(
        "g.yaml", graph(shell("sim", meet + "; echo ${matrix.n} > $OUT_N", artifacts={"n": "n.txt"}))
    )
    axes = [{"id": "x", "values": [{"id": f"v{n}", "variables": {"n": n}} for n in (1, 2)]}]
    project.write("m.yaml", json.dumps({"matrix": {"id": "m", "workflow_template": "g.yaml"}, "axes": axes}))
    result = project.cli("matrix", "run", "m.yaml", "--workdir", "out", *fleet.flags)
    assert result.code == 0, result.err
    assert sorted(each.read_text() for each in project.dir.glob("out/**/n.txt")) == ["1\n", "2\n"]

    alone = 'mkdir "$SHARED/turn"; sleep 0.2; rmdir "$SHARED/turn"'
    project.write("g.yaml", graph(*(shell(f"n{n}", alone) for n in range(4))))
    assert fleet.start("g.yaml", "--jobs", "1").code == 0


def test_a_retry_keeps_the_fleet_and_the_key_and_executes_the_step_again(project, fleet):
    fleet.hire("one")
    project.write(
        "flow.md", fence(noting("$PERDURE_WORKER$PERDURE_IDEMPOTENCY_KEY") + '; [ -e "$SHARED/go" ]')
    )
    assert fleet.start("flow.md").code == 1
    project.write("go", "")
    assert project.cli("retry", "r").code == 0
    first, second = project.lines()
    assert (first, first[:3]) == (second, "one")


def test_the_namespace_is_temporals_own_setting_and_stays_with_the_run(project, fleet):
    other = {"TEMPORAL_NAMESPACE": "other"}
    fleet.hire("one", env=other | {"TEMPORAL_GRPC_META_X": "private"})
    project.write("flow.md", "<Approve>Go?</Approve>\n\n" + fence(f"{WHO}; ! env | grep TEMPORAL_"))
    assert fleet.start("flow.md", env=other).code == 2
    project.answer({"approved": True})
    assert project.cli("resume", "r", *fleet.bare).out.strip() == "one"
    project.write("now.md", fence("true"))
    absent = project.cli("start", "now.md", *fleet.flags, env={"TEMPORAL_NAMESPACE": "absent"})
    assert (absent.code, "absent is not found" in absent.err) == (1, True), absent.err


def test_a_server_sends_its_runs_steps_and_tries_again_until_there_is_a_worker(project, fleet):
    project.write("flow.md", fence(noting("$PERDURE_WORKER")))
    with Served(project, *fleet.flags) as server:
        server.start("flow.md", "r")
        assert "no worker" in until(lambda: project.status().served.fault)
        fleet.hire("one")
        server.reaches("r", "completed")
    assert project.lines() == ["one"]


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["start", "flow.md", "--runs-on", "q"], "need --temporal"),
        (["start", "flow.md", "--temporal", "http://localhost:7233"], "HOST:PORT"),
        (["start", "flow.md", "--temporal", "127.0.0.1:1", "--objects", "s3://a:b@c/d"], "AWS_ variables"),
        (["worker", "--temporal", "127.0.0.1:1", "--queue", "local"], "runner's own"),
        (["validate", "-e", fence("true", "bash runs_on=q daemon exec")], "cannot go with `daemon`"),
        (["validate", "-e", fence("1", "js runs_on=q eval")], "does not go with JavaScript"),
    ],
)
def test_a_mistake_is_named_and_starts_nothing(project, words, says):
    project.write("flow.md", fence("true"))
    result = project.cli(*words)
    assert (result.code, says in result.err + result.out) == (1, True), result.err
    assert project.cli("list", "--json").json() == []


@pytest.mark.slow
def test_the_default_install_loads_neither_library_and_says_what_the_flag_needs(project):
    project.write("flow.md", fence("true", "bash runs_on=q exec"))
    absent = "import sys, runpy; sys.modules.update(temporalio=None, obstore=None)\n"
    absent += "runpy.run_module('perdure', run_name='__main__')"
    launcher = [sys.executable, "-c", absent]
    assert project.cli("start", "flow.md", launcher=launcher).code == 0
    result = project.cli("start", "flow.md", "--temporal", "127.0.0.1:1", launcher=launcher)
    assert (result.code, "perdure[temporal]" in result.err) == (1, True)


def test_tls_follows_temporals_own_settings(project, fleet):
    subject = "-subj /CN=test -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    command = f"req -x509 -nodes -newkey rsa:2048 {subject} -keyout key.pem -out cert.pem"
    subprocess.run([program("openssl"), *command.split()], cwd=project.dir, check=True, capture_output=True)
    fleet.hire("one")
    project.write("flow.md", fence(WHO))
    proxy = project.spawn(fleet.temporal.address, launcher=[sys.executable, "-c", TLS_PROXY])
    words = (
        "start",
        "flow.md",
        "--runs-on",
        fleet.queue,
        "--temporal",
        proxy.stdout.readline().decode().strip(),
    )
    assert "cannot reach Temporal" in project.cli(*words, env={"TEMPORAL_TLS": "true"}).err
    trusting = {"TEMPORAL_API_KEY": "a-key", "TEMPORAL_TLS_SERVER_CA_CERT_PATH": "cert.pem"}
    result = project.cli(*words, env=trusting)
    assert result.out == "one\n", result.err


TLS_PROXY = """
import asyncio, ssl, sys
async def pump(reader, writer):
    while data := await reader.read(65536):
        writer.write(data)
    writer.close()
async def relay(reader, writer):
    theirs = await asyncio.open_connection(*sys.argv[1].split(":"))
    await asyncio.gather(pump(reader, theirs[1]), pump(theirs[0], writer), return_exceptions=True)
async def main():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert.pem", "key.pem")
    context.set_alpn_protocols(["h2"])
    server = await asyncio.start_server(relay, "127.0.0.1", 0, ssl=context)
    print("%s:%d" % server.sockets[0].getsockname(), flush=True)
    await server.serve_forever()
asyncio.run(main())
"""
