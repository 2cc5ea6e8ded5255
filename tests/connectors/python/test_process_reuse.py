"""A process is used again only where the next action cannot tell it from a fresh one."""

import itertools
import json
import os

import pytest

from support.graphs import graph

pytestmark = pytest.mark.skipif(not os.path.exists("/proc/self"), reason="an action finds its process there")

# Code that calls getpid or names /proc is never proved, so the actions find their process through a link.
PID = "os.path.basename(os.path.realpath(os.environ['OWN_PROCESS']))"

# It gives a digest of each loaded module, down to the members of its classes, and of the process.
OBSERVER = """
import decimal, os, re, sys, types, typing

def shallow(value):
    if isinstance(value, (dict, list, set)):
        return len(value)
    return sorted(vars(value)) if isinstance(value, (types.FunctionType, re.RegexFlag)) else None

def digest(value):
    members = [(k, id(v), shallow(v)) for k, v in vars(value).items()] if isinstance(value, type) else None
    return id(value), shallow(value), members

def observe():
    own = "perdure", "observer", "_"
    modules = {name: module for name, module in sys.modules.items() if not name.startswith(own)}
    ours = "get_code", "SourceFileLoader"
    state = {
        name: hash(repr([(k, digest(v)) for k, v in vars(module).items() if k[0] != "_" and k not in ours]))
        for name, module in modules.items()
    }
    variables = [item for item in os.environ.items() if not item[0].startswith("PERDURE_")]
    process = [
        os.getcwd(), variables, len(os.listdir("/dev/fd")), sys.stdout.closed, repr(decimal.getcontext()),
        isinstance(1, typing.Mapping), repr(typing.List[typing.Union[int, str]]), len(re._cache), sys.path,
    ]
    return {"pid": os.readlink("/proc/self"), "state": state | {"process": repr(process)}}
"""

HEADER = """
import collections, decimal, functools, json, os, pathlib, re, sys, typing
import helper
class Box:
    def __init__(self, held): self.held = held
"""
HELPER = "import json as codec, os as system\nfrom pathlib import Path\ndef same(x): return x"
SHARED = "json", "json.dumps", "pathlib.Path", "re.I", "helper.codec", "helper.Path"
ROUTES = "{}", "helper.same({})", "Box({}).held", "collections.deque([{}]).pop()"
CHANGES = "x.left = 1", "setattr(x, 'left', 1)", "vars(x)['left'] = 1", "Box.__init__(x, 1)", "repr(x)"
OTHERS = (
    "os.environ['LEFT'] = '1'",
    "helper.system.chdir('/')",
    "decimal.Decimal(1) / 3",
    "re.compile('left')",
    "typing.List[typing.Union[str, int]]",
    "typing.Mapping.mro()[0].register(int)",
    "open(0).close()",
    "global kept; kept = open('ledger', 'a')",
    "import dataclasses; dataclasses.dataclass(pathlib.Path)",
    "functools.update_wrapper(json.dumps, Box)",
    "'left'.encode('cp1252')",
    "import colorsys",
)


@pytest.fixture(autouse=True)
def link_to_own_process(project):
    project.env["OWN_PROCESS"] = "/proc/self"


def call(id, function):
    return {"id": id, "action": "python.call", "with": {"function": function}}


def results(project, *functions):
    """Calls the functions in turn, and returns their results."""
    steps = [call(f"s{number}", function) for number, function in enumerate(functions)]
    outputs = {"all": "{{ [" + ", ".join(step["id"] for step in steps) + "] }}"}
    project.write("flow.json", json.dumps({"steps": steps, "outputs": outputs}))
    return project.cli("start", "flow.json").json()["all"]


@pytest.mark.slow
def test_an_observer_sees_after_any_action_what_it_sees_in_a_fresh_process(project):
    combinations = itertools.product(SHARED, ROUTES, CHANGES)
    # Every seventh takes each object, route and change several times, in changing company.
    bodies = [f"x = {route.format(shared)}; {change}" for shared, route, change in combinations][::7]
    bodies += OTHERS
    function = "def f{0}():\n try:\n  {1}\n except Exception:\n  pass\n return {2}\n"
    functions = "".join(function.format(number, body, PID) for number, body in enumerate(bodies))
    project.write("meddlers.py", HEADER + functions)
    project.write("helper.py", HELPER)
    project.write("observer.py", OBSERVER)
    pairs = [name for number in range(len(bodies)) for name in (f"meddlers:f{number}", "observer:observe")]
    # The first action of each module surveys its imports.
    _, _, fresh, *rest = results(project, "meddlers:f0", "observer:observe", "observer:observe", *pairs)
    reused = set()
    for body, pid, seen in zip(bodies, rest[::2], rest[1::2], strict=True):
        assert seen["state"] == fresh["state"], body
        if pid == seen["pid"]:
            reused.add(body)
    assert {*OTHERS[2:5], OTHERS[7]} <= reused
    assert any(body.endswith("repr(x)") for body in reused)


def test_a_reused_process_runs_the_top_level_again_and_closes_its_files(project):
    project.write(
        "steps.py",
        f"""
        import os, pathlib
        from dataclasses import dataclass
        from typing import Optional
        calls, ledger, STEP = [], open("ledger", "a"), os.environ["PERDURE_STEP"]
        @dataclass
        class Row:
            def method(self): pass
        def f(row: Optional[Row] = None):
            calls.append(1)
            ledger.write("x")
            return [{PID}, STEP, calls, pathlib.Path("ledger").read_text()]
        """,
    )
    given = results(project, *["steps:f"] * 16)
    assert [result[1:] for result in given] == [[f"s{n}", [1], "x" * n] for n in range(16)]
    assert len({result[0] for result in given[-4:]}) == 1


def test_a_function_that_imports_more_of_the_standard_library_comes_to_be_reused(project):
    project.write(
        "steps.py",
        f"""
        import os, csv, datetime
        def f(): return [{PID}, datetime.datetime.strptime("2020", "%Y").year, list(csv.reader(["a,b"]))]
        """,
    )
    given = results(project, *["steps:f"] * 20)
    assert given[-1] == given[-2] == [given[-1][0], 2020, [["a", "b"]]]


def test_a_reused_process_runs_a_module_that_has_been_rewritten_and_checks_it_again(project):
    project.write(
        "steps.py",
        """
        import os, pathlib
        def first(): pathlib.Path("made.py").write_text("def f(): return 1")
        def second(): pathlib.Path("made.py").write_text("import os\\ndef f(): return os.umask(0o777)")
        """,
    )
    order = "steps:first", "made:f", "made:f", "steps:second", "made:f", "made:f"
    _, one, again, _, mask, next_mask = results(project, *order)
    assert (one, again, next_mask) == (1, 1, mask)


def test_the_variables_of_a_step_are_gone_from_a_reused_process(project):
    project.write("steps.py", f"import os\ndef f(): return [{PID}, os.getenv('A'), os.getenv('HOME')]")
    variables = {}, {"A": "1", "HOME": "/other"}, {"A": "2"}, {}
    node = {"provider": "python.call", "parameters": {"function": "steps:f"}}
    project.write("g.yaml", graph(*(node | {"id": f"n{n}", "env": env} for n, env in enumerate(variables))))
    nodes = project.cli("run", "g.yaml", "--json", env={"HOME": "/home"}).json()["run"]["nodes"]
    given = [node["outputs"]["value"] for node in nodes]
    assert [result[1:] for result in given] == [
        [None, "/home"],
        ["1", "/other"],
        ["2", "/home"],
        [None, "/home"],
    ]
    assert len({result[0] for result in given}) == 1
