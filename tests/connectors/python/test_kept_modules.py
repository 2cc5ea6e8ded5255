"""A local module stays loaded only where no action can tell that from running it afresh."""

import json

import pytest

from perdure.connectors.python.stateless_code import summarize

INERT = (
    '"""Text."""\nimport os\nfrom pathlib import Path\nLIMIT: int = -1\nNAMES = "a", ("b", None)',
    "def f(a: list[int] | None = None, *, b: 'Path' = 1, c) -> dict[str, int]:\n seen = []\n return seen",
    "if __name__ == '__main__':\n print(1)",
)
NOT_INERT = (
    "seen = []",
    "seen = (1, {})",
    "print(1)",
    "import os\nSTEP = os.environ['PERDURE_STEP']",
    "import os\ndef f(a: os.environ['PERDURE_STEP']): pass",
    "def f(a: print(1)): pass",
    "def f(seen=[]): pass",
    "def f(*, seen={}): pass",
    "count = 0\ndef f():\n global count\n count += 1",
    "import functools\n@functools.cache\ndef f(): pass",
    "class Box:\n seen = []",
    "if __name__ == '__main__':\n pass\nelse:\n print(1)",
)


@pytest.mark.parametrize("source", INERT + NOT_INERT)
def test_only_imports_constants_and_plain_functions_are_inert(source):
    assert summarize(source.encode()).is_inert == (source in INERT)


def results(project, *functions):
    steps = [
        {"id": f"s{number}", "action": "python.call", "with": {"function": function}}
        for number, function in enumerate(functions)
    ]
    outputs = {"all": "{{ [" + ", ".join(step["id"] for step in steps) + "] }}"}
    project.write("flow.json", json.dumps({"steps": steps, "outputs": outputs}))
    return project.cli("start", "flow.json").json()["all"]


def test_an_inert_module_is_kept_but_not_for_a_function_that_changes_it(project):
    project.write(
        "kept.py",
        "LIMIT = 1\n"
        "def read(): return [LIMIT, id(read)]\n"
        "def change():\n globals()['LIMIT'] += 1\n return [LIMIT]\n",
    )
    found = results(project, *["kept:read"] * 6, "kept:change", "kept:change", "kept:read")
    assert [result[0] for result in found] == [1] * 6 + [2, 2, 1]
    assert len({result[1] for result in found[2:6]}) == 1


def test_a_kept_module_gives_way_to_another_and_to_new_bytes(project):
    project.write("other.py", "def read(): return 7")
    project.write(
        "kept.py",
        "import os\n"
        "def read():\n"
        " if os.environ['PERDURE_STEP'] == 's5':\n"
        "  os.chmod(__file__, 0o700)\n"
        "  with open(__file__, 'a') as file: file.write('def read(): return 2')\n"
        " return 1\n",
    )
    found = results(project, *["kept:read"] * 3, "other:read", *["kept:read"] * 3)
    assert found == [1, 1, 1, 7, 1, 1, 2]
