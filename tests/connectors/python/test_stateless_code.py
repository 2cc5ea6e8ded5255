"""Which code is proved to leave nothing behind in its process."""

import functools
import pkgutil
import sys
import textwrap
from collections.abc import MutableMapping, MutableSequence, MutableSet
from types import ModuleType

import pytest

from perdure.connectors.python.stateless_code import is_stateless, summarize
from perdure.connectors.python.stateless_library import MEMBERS


def proved(source, *others, target="steps:f"):
    summaries = [summarize(textwrap.dedent(text).encode()) for text in (source, *others)]
    return is_stateless(target, summaries, {"perdure", "msgspec", "__main__"})


ORDINARY = {
    "data": """
        import json, re, math, hashlib
        from collections import Counter, defaultdict
        WORD, SEEN = re.compile(r"\\w+", re.I), {}
        def f(text: str, limit: "int | None" = None) -> dict[str, int]:
            SEEN[text] = hashlib.sha256(json.dumps(text).encode()).hexdigest()
            return dict(Counter(WORD.findall(text)).most_common(math.ceil(limit)))
    """,
    "files": """
        import csv, os, os.path, sys, time
        from datetime import datetime, timezone
        from pathlib import Path
        def f(input: Path):
            with open(os.path.join(os.environ["HOME"], os.environ.get("LOG", "log")), "a") as log:
                log.write(f"{datetime.now(timezone.utc)} {Path(__file__).parent}")
            print("LOG" in os.environ, dict(os.environ), file=sys.stderr)
            csv.writer(sys.stdout).writerows(csv.reader(input.read_text().splitlines()))
            time.sleep(0.1)
    """,
    "classes": """
        from dataclasses import asdict, dataclass, field
        from perdure.plugins import ActionError, Call
        @dataclass(frozen=True)
        class Row:
            tags: list[str] = field(default_factory=list)
        class Refused(Exception):
            def __init__(self, why):
                super().__init__(why)
                self.why = why
        def f(call: Call):
            try:
                return asdict(Row())
            except Refused as error:
                raise ActionError("row.refused", type(error).__name__) from None
    """,
    "beside what it does not reach": """
        import subprocess, sys
        def deploy(): subprocess.run(["true"])
        def _double(n): return 2 * n
        def f(): return _double(2)
        if __name__ == "__main__":
            deploy(sys.argv)
    """,
}


@pytest.mark.parametrize("source", ORDINARY.values(), ids=ORDINARY)
def test_ordinary_functions_are_proved(source):
    assert proved(source)


@pytest.mark.parametrize(
    "source",
    [
        "import os\ndef f(): os.chdir('/')",
        "from os import chdir as go\ndef g(): go('/')\ndef f(): return [g][0]()",
        "import os\ndef f(): os.environ['A'] = '1'",
        "import os\ndef f(): os.environ.update(A='1')",
        "import os\ndef dict(e): e.clear()\ndef f(): dict(os.environ)",
        "import os\ndef f(e=os.environ): pass",
        "import os\ndef f(): return dict(env=os.environ)",
        "def f(): open('/proc/self/oom_score_adj', 'w').write('1')",
        "import sys\ndef f(): out = sys.stdout",
        "import json\ndef f(): return [json]",
        "import json\ndef f(): json.dumps.calls = 1",
        "from pathlib import Path\ndef f(): del Path.read_text",
        "from pathlib import Path\ndef f():\n for Path.x in [1]: pass",
        "from pathlib import Path\nclass A:\n def set(self): self.x = 1\ndef f(): A.set(Path)",
        "from pathlib import Path\nclass A:\n def __init__(self):\n  self = Path\n  self.x = 1",
        "class A:\n def __init__(self): self.x = 1\n leaked = __init__",
        "class A:\n @staticmethod\n def __init__(self): self.x = 1",
        "def M(*a): pass\nclass A(metaclass=M):\n def __init__(self): self.x = 1",
        "from dataclasses import dataclass\nfrom pathlib import Path\ndataclass(Path)",
        "from collections.abc import Mapping\nMapping.register(int)",
        "import functools, json\nfunctools.wraps(len)(json.dumps)",
        "import random\nrandom.seed(1)",
        "import decimal\ndecimal.getcontext()",
        "def f(): setattr(f, 'a', 1)",
        "def f(): eval('1')",
        "def f(): __import__('os')",
        "def f(): __builtins__['x'] = 1",
        "def f(): return f.__globals__",
        "def f(): return (n for n in ()).gi_frame",
        "def f(): return type('A', (), {})",
        "def f(n: '__import__(\"os\")'): pass",
        "def f(x):\n match x:\n  case object(__class__=kind): pass",
        "class A:\n def __del__(self): pass",
        "class A:\n import os",
        "def __getattr__(name): pass",
        "async def f(): pass",
        "from os import *",
        "import msgspec\ndef f(): msgspec.anything()",
        "import __main__\ndef f(): __main__.anything()",
        "def f(:",
    ],
)
def test_code_that_could_change_something_shared_is_not(source):
    assert not proved(source)


@pytest.mark.parametrize(
    "use, expected",
    [
        ("import helper\ndef f(): helper.harmless()", True),
        ("from helper import dumps\ndef f(): dumps(1)", True),
        ("import helper\ndef f(): helper.harmful()", False),
        ("from . import helper\ndef f(): helper.harmful()", False),
        ("from helper import harmful as other\ndef f(): other()", False),
        ("import helper\ndef f(): helper.system.chdir('/')", False),
        ("import helper\ndef f(): [helper][0].system.chdir('/')", False),
        ("from helper import system as s\ndef f(): s.chdir('/')", False),
    ],
)
def test_the_proof_follows_one_local_module_into_another(use, expected):
    helper = (
        "import os as system\nfrom json import dumps\ndef harmless(): pass\ndef harmful(): system.nice(1)"
    )
    assert proved(use, helper) == expected


@pytest.mark.parametrize(
    "target, expected",
    [
        ("builtins:int", True),
        ("os.path.join", True),
        ("datetime:date.today", True),
        ("os:chdir", False),
        ("builtins:exec", False),
        ("json:dumps.__globals__.clear", False),
        ("steps:os.chdir", False),
        ("msgspec:anything", False),
    ],
)
def test_the_called_name_is_checked_like_code(target, expected):
    assert proved("import os", target=target) == expected


@functools.cache
def may_be_read(attribute):
    return not attribute.startswith("_") and proved(f"def f(x): return x.{attribute}")


def test_no_listed_member_leads_to_a_module_or_a_container_that_can_be_changed():
    too_new = {"itertools.batched"} if sys.version_info < (3, 12) else set()
    queue = [(name, pkgutil.resolve_name(name), 0) for name in sorted(MEMBERS - too_new)]
    seen, reached = set(), []
    for path, value, depth in queue:
        if isinstance(value, ModuleType | MutableMapping | MutableSequence | MutableSet):
            reached.append(path)
        elif id(value) not in seen and depth < 3:
            seen.add(id(value))
            names = (name for name in dir(value) if may_be_read(name))
            queue += ((f"{path}.{name}", getattr(value, name, None), depth + 1) for name in names)
    assert reached == []


def test_reading_a_module_does_not_repeat_the_warnings_of_compiling_it(recwarn):
    assert summarize(rb"digits = '\d+'").top_level.is_safe
    assert not recwarn.list
