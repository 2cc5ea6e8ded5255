"""Each Python action starts from the same state, whatever the actions before it did."""

import gzip
import json
import sys

import pytest

from support.graphs import graph, install

MEDDLER = """
import ctypes, decimal, json, logging, os, random, resource, signal, socket, sys, threading, time, warnings

calls = []
libc = ctypes.CDLL(None)
libc.getenv.restype = ctypes.c_char_p

def state():
    os.umask(mask := os.umask(0))
    return repr([
        decimal.getcontext().prec, mask, os.getcwd(), signal.getsignal(signal.SIGUSR1), calls,
        signal.pthread_sigmask(signal.SIG_BLOCK, []), logging.root.level, logging.root.handlers,
        libc.getenv(b"FROM_C"), os.popen("echo $PUT").read(), json.dumps(1), sys.getrecursionlimit(),
        socket.getdefaulttimeout(), resource.getrlimit(resource.RLIMIT_FSIZE), len(warnings.filters),
        threading.active_count(), "colorsys" in sys.modules, os.get_blocking(1), time.tzname, os.nice(0),
    ])

def meddle():
    before = {"state": state(), "drawn": random.random()}
    import colorsys
    decimal.getcontext().prec = 3
    os.umask(0o777)
    os.chdir("/")
    signal.signal(signal.SIGUSR1, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
    calls.append(1)
    logging.basicConfig(level=logging.DEBUG)
    libc.setenv(b"FROM_C", b"1", 1)
    os.putenv("PUT", "1")
    sys.setrecursionlimit(777)
    socket.setdefaulttimeout(1)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**9, 10**9))
    warnings.simplefilter("error", FutureWarning)
    threading.Thread(target=time.sleep, args=[99], daemon=True).start()
    os.set_blocking(1, False)
    os.environ["TZ"] = "XYZ-3"
    time.tzset()
    os.nice(1)
    random.seed(1)
    return before
"""


def repeated(project, function, count, action="python.call", **options):
    """What each of `count` calls in a row gives."""
    step = {"id": "a", "action": action} | ({"with": {"function": function}} if function else {})
    loop = {"in": list(range(count)), "as": "n", "steps": [step]}
    flow = {"steps": [{"id": "all", "for_each": loop}], "outputs": {"all": "{{ all.items }}"}}
    project.write("flow.json", json.dumps(flow))
    return [each["a"] for each in project.cli("start", "flow.json", **options).json()["all"]]


def library(project, name, source):
    """A library that is slow enough to import for a worker to keep it loaded."""
    (site := project.root / "site-packages").mkdir(exist_ok=True)
    noted = "import os, time\nos.system('echo loaded >> ledger')\ntime.sleep(0.05)\n"
    (site / f"{name}.py").write_text(noted + source)
    project.env["PYTHONPATH"] = str(site)


def assert_alike_but_for_chance(results):
    assert len({each["state"] for each in results}) == 1
    assert len({each["drawn"] for each in results}) == len(results)


def test_nothing_that_an_action_changes_reaches_the_next(project):
    project.write("meddler.py", MEDDLER)
    assert_alike_but_for_chance(repeated(project, "meddler:meddle", 12))


@pytest.mark.slow
def test_nor_from_one_action_of_a_plug_in_to_the_next(project):
    source = f"{MEDDLER}\nfrom perdure.plugins import Connector\n"
    source += "c = Connector('acme', version='1')\nc.action()(meddle)"
    install(project, "acme_meddler", source, "perdure.connectors", acme="c")
    assert_alike_but_for_chance(repeated(project, None, 3, "acme.meddle"))


@pytest.mark.slow
def test_nor_from_node_to_node_of_one_of_freshforges_providers(project):
    source = """
from freshforge.providers import NodeTypeMetadata, ProviderMetadata
from freshforge.records import ProviderRunResult, RunStatus
class Counter:
    count = 0
    def metadata(self):
        return ProviderMetadata(id="counter", version="1", node_types=(NodeTypeMetadata(id="next"),))
    def validate_node(self, node, node_type, *, location):
        return []
    def run_node(self, node, node_type, *, context):
        self.count += 1
        outputs = {"count": self.count, "saw": list(context.completed_outputs)}
        return ProviderRunResult(RunStatus.SUCCESS, outputs)
"""
    install(project, "counter", source, "freshforge.providers", counter="Counter")
    project.write("g.yaml", graph(*({"id": id, "provider": "counter.next"} for id in "abcd")))
    nodes = project.cli("run", "g.yaml", "--json").json()["run"]["nodes"]
    assert [each["outputs"] for each in nodes] == [{"count": 1, "saw": list("abcd"[:n])} for n in range(4)]


def test_a_modules_top_level_runs_for_each_action(project):
    project.write(
        "steps.py",
        """
        import os, random
        random.seed(7)
        STEP = os.environ["PERDURE_STEP"]
        def draw(): return [STEP, random.random()]
        """,
    )
    assert repeated(project, "steps:draw", 3) == [[f"all[{n}].a", 0.32383276483316237] for n in range(3)]


def test_a_leading_library_is_loaded_once_and_its_state_and_generators_are_fresh(project):
    library(project, "slow", "import random\nfree, seeded, seen = random.Random(), random.Random(1), []")
    project.write("helper.py", "import slow\nLIMIT = 3\n")
    project.write(
        "steps.py",
        """
        from helper import slow
        def draw():
            slow.seen.append(1)
            return {"state": repr([slow.seen, slow.seeded.random()]), "drawn": slow.free.random()}
        """,
    )
    assert_alike_but_for_chance(repeated(project, "steps:draw", 8))
    assert len(project.lines()) == 2  # By the first action, and then by the worker.


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize(
    "source, before, expected",
    [
        ("def get(mode=os.environ.get('MODE')): return mode", "import os; os.environ['MODE'] = 'set'", "set"),
        (
            "import threading\nt = threading.Thread(target=time.sleep, args=[99], daemon=True)\nt.start()\n"
            "get = t.is_alive",
            "",
            True,
        ),
        ("file = open(__file__, 'rb', buffering=0)\ndef get(): return file.read(6).decode()", "", "import"),
    ],
    ids=["configured", "thread", "file"],
)
def test_a_library_is_not_kept_loaded_where_that_would_show(project, source, before, expected):
    library(project, "slow", source)
    project.write("steps.py", f"{before}\nimport slow\ndef get(): return slow.get()")
    assert repeated(project, "steps:get", 4) == [expected] * 4


@pytest.mark.slow
def test_an_action_gets_the_library_that_an_earlier_step_has_installed(project):
    library(project, "slow", "VERSION = 1")
    project.write(
        "steps.py",
        """
        import os, pathlib, slow
        def get():
            if os.environ["PERDURE_STEP"] == "all[2].a":
                pathlib.Path("new").write_text("VERSION = 22")
                os.replace("new", slow.__file__)
            return slow.VERSION
        """,
    )
    assert repeated(project, "steps:get", 5) == [1, 1, 1, 22, 22]


def test_an_action_ends_as_a_script_would(project):
    project.write(
        "steps.py",
        """
        import atexit, gzip, os, pathlib, threading, time
        ledger, packed = open("ledger", "a"), gzip.open("packed.gz", "at")
        atexit.register(ledger.write, "at exit\\n")
        def write():
            before = pathlib.Path("ledger").read_text().splitlines()
            ledger.write("written\\n")
            packed.write("packed")
            return before
        def leave_a_thread():
            def wait():
                while not os.path.exists("go"):
                    time.sleep(0.01)
                pathlib.Path("finished").touch()
            pathlib.Path("go").touch() if os.environ["PERDURE_STEP"] == "all[1].a" else None
            threading.Thread(target=wait).start()
        """,
    )
    assert repeated(project, "steps:write", 2) == [[], ["written", "at exit"]]
    assert gzip.decompress((project.dir / "packed.gz").read_bytes()) == b"packed" * 2
    repeated(project, "steps:leave_a_thread", 2)
    assert (project.dir / "finished").exists()


@pytest.mark.slow
def test_the_files_of_a_function_that_a_library_has_wrapped_are_closed(project):
    project.write(
        "steps.py",
        """
        import contextlib, gzip
        packed = gzip.open("packed.gz", "at")
        @contextlib.contextmanager
        def timed():
            yield
        @timed()
        def write():
            packed.write("packed")
        """,
    )
    repeated(project, "steps:write", 2)
    assert gzip.decompress((project.dir / "packed.gz").read_bytes()) == b"packed" * 2


def test_an_action_succeeds_while_its_thread_is_still_importing(project):
    for number in range(30):
        project.write(f"late{number}.py", "")
    source = """
import threading, time
def load():
    for number in range(30):
        time.sleep(0.01)
        __import__(f"late{number}")
def start():
    threading.Thread(target=load).start()
    return 1
"""
    # Reading a long module takes long enough for the thread to get its turn.
    project.write("steps.py", source + "def filler(x): return [x + n for n in range(9)]\n" * 500)
    assert repeated(project, "steps:start", 1) == [1]


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize(
    "ending, words",
    [
        ("os._exit(0)", "exit 0"),
        ("os.kill(os.getpid(), 9)", "Killed"),
        ("os.fork() or time.sleep(9); os._exit(3)", "exit 3"),
    ],
)
def test_an_action_whose_process_ends_is_told_of(project, ending, words):
    project.write("steps.py", f"import os, time\ndef end(): {ending}")
    failure = project.start('<Action name="python.call" with={{function: "steps:end"}} />').failure
    assert f"Python ended before the action did ({words})" in failure.message


def test_an_annotation_that_only_a_type_checker_can_resolve_constrains_nothing(project):
    """From Python 3.14 on, such an annotation needs neither quotes nor the __future__ import."""
    project.write(
        "steps.py",
        ("" if sys.version_info >= (3, 14) else "from __future__ import annotations\n")
        + "from typing import TYPE_CHECKING\nfrom perdure.plugins import Call\n"
        + "if TYPE_CHECKING: from lib import Row\n"
        + "def f(call: Call, n: int, one: Row, many: list[Row], maybe: Row | None) -> Row:\n"
        + "    return [n + 1, one, many, maybe, bool(call.idempotency_key)]",
    )
    given = '{function: "steps:f", kwargs: {n: "1", one: {a: 1}, many: [{b: 2}], maybe: 3}}'
    execution = project.start(f'<Action name="python.call" with={{{given}}} as="r" /><Json value={{r}} />')
    assert json.loads(execution.out) == [2, {"a": 1}, [{"b": 2}], 3, True]


def test_the_variables_of_a_file_action_do_not_reach_the_next_action(project):
    write = {
        "id": "a",
        "provider": "file.write",
        "parameters": {"path": "x", "content": ""},
        "env": {"A": "1"},
    }
    read = {
        "id": "b",
        "provider": "python.call",
        "parameters": {"function": "os:getenv", "args": ["A", "no"]},
    }
    project.write("g.yaml", graph(write, read))
    assert project.cli("run", "g.yaml", "--json").json()["run"]["nodes"][1]["outputs"] == {"value": "no"}
