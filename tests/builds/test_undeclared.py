"""What a node depends on without saying so: files beside the graph, programs, variables and libraries."""

import os
import shlex
import shutil
import subprocess
import sys

import pytest

from support.building import making, rebuilt, write
from support.graphs import build, codes, shell, states
from support.project import PERDURE, until

# The helper's name is computed, so that only the look at the folder can find it.
HIDDEN = '. "./$(echo hel)per.sh"; echo $V'
PAUSE = "touch ../paused; until [ -e ../go ]; do sleep 0.02; done"


def edit_keeping_size_and_time(path, text):
    before = path.stat()
    path.write_text(text)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size


def built_during(project, change):
    """Makes a change while a node pauses, and returns the build's exit code."""
    process = project.spawn("build", "b.yaml")
    until((project.root / "paused").exists)
    change()
    (project.root / "go").touch()
    process.communicate()
    return process.returncode


def test_a_helper_beside_the_graph_is_in_the_key(project):
    helper = project.write("helper.sh", "V=1")
    project.write("one.md", "one")
    write(project, making("a", HIDDEN), making("b", sources={"x": "one.md"}))
    assert (rebuilt(project), rebuilt(project)) == (["a", "b"], [])
    project.write("one.md", "uno")
    helper.touch()
    assert rebuilt(project) == ["b"]
    edit_keeping_size_and_time(helper, "V=2")
    assert (rebuilt(project), project.read("dist/a.txt")) == (["a", "b"], "2\n")
    project.write("helper.sh", "V=1")
    assert (rebuilt(project), project.read("dist/a.txt")) == ([], "1\n")


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("path", ["../lib/x.sh", "ignored.sh", "declared.sh", "$HOME/x.sh", "sub/inner.sh"])
def test_a_file_that_a_script_names_is_in_its_key_wherever_it_is(project, path):
    project.env["HOME"] = str(project.root / "home")
    project.write(".gitignore", "ignored.sh\nsub/\n")
    project.write("declared.sh", "")
    project.write("sub/outer.sh", '. "$(dirname "${BASH_SOURCE[0]}")/inner.sh"')
    helper = project.write(path.replace("$HOME", "../home"), "V=1")
    script = f'. "{"sub/outer.sh" if "inner" in path else path}"; echo $V'
    write(
        project, making("a", script), making("b", "echo", sources={"x": "declared.sh"}), making("c", "echo")
    )
    rebuilt(project)
    edit_keeping_size_and_time(helper, "V=2")
    assert rebuilt(project) == (["a", "b"] if path == "declared.sh" else ["a"])
    assert project.read("dist/a.txt") == "2\n"


def test_ignore_files_exclude_as_gits_do(project):
    (project.root / ".git").mkdir()
    project.write("../.gitignore", "*.bak\n/project/far/\n")
    project.write(".gitignore", "*.tmp\n!keep.tmp\n[\n\\\n")
    project.write(".perdureignore", "/notes/\n")
    project.write("sub/.gitignore", "/local\n")
    write(project, making("a", "echo"))
    rebuilt(project)
    for name in ("x.bak", "far/x", "sub/x.tmp", "notes/x", "sub/local", "__pycache__/x.pyc"):
        project.write(name, "x")
    assert rebuilt(project) == []
    for name in ("keep.tmp", "sub/notes/x", "local", os.fsdecode(b"latin-\xe9")):
        project.write(name, "x")
        assert rebuilt(project) == ["a"]


def test_a_repository_that_ignores_the_whole_folder_hides_nothing_in_it(project):
    (project.root / ".git").mkdir()
    project.write("../.gitignore", "*\n")
    write(project, making("a", HIDDEN))
    for value in "12":
        project.write("helper.sh", f"V={value}")
        assert rebuilt(project) == ["a"]


def test_links_pipes_and_other_outputs_beside_the_graph_do_no_harm(project):
    os.mkfifo(project.dir / "pipe")
    for name, target in {"loop": ".", "dangling": "none", "helper.sh": "../real.sh"}.items():
        (project.dir / name).symlink_to(target)
    project.write("../real.sh", "V=1")
    write(project, making("a", HIDDEN))
    assert (rebuilt(project, "--output-dir", "out"), rebuilt(project)) == (["a"], [])
    project.write("../real.sh", "V=2")
    assert rebuilt(project) == ["a"]


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("jobs", ["1", "3"])
def test_what_nodes_leave_behind_reruns_nothing(project, jobs):
    project.write("helper.py", "import os\nopen(f'scratch-{os.getpid()}', 'w').write('x')")
    for name in ("old.log", "stamp", "s"):
        project.write(name, "from before")
    project.env.pop("PYTHONDONTWRITEBYTECODE", None)
    nodes = [
        making("a", "python3 -c 'import helper'"),
        making("b", 'date +%N | dd status=none of="$(echo old).log"', needs=["a"]),
        making("c", 'date +%N > stamp; cat "$IN_X"', sources={"x": "s"}),
    ]
    write(project, *nodes)
    assert (rebuilt(project, "--jobs", jobs), rebuilt(project)) == (["a", "b", "c"], [])
    project.write("s", "changed")
    assert (rebuilt(project), rebuilt(project)) == (["c"], [])


def test_a_builds_own_output_may_be_redirected_into_the_folder(project):
    write(project, making("a", "echo"))
    for name in ("first.json", "second.json"):
        with open(project.dir / name, "w") as file:
            subprocess.run(
                [*PERDURE, "build", "b.yaml", "--json"], cwd=project.dir, env=project.env, stdout=file
            )
    assert project.lines() == ["a"]


def test_a_leftover_that_someone_edits_is_an_input_from_then_on(project):
    write(project, making("a", f"[ -e helper.sh ] || echo V=1 > helper.sh; {HIDDEN}"))
    assert (rebuilt(project), rebuilt(project)) == (["a"], [])
    project.write("helper.sh", "V=2")
    assert (rebuilt(project), project.read("dist/a.txt")) == (["a"], "2\n")


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("artifacts", [{}, {"f": "a.txt"}])
def test_a_file_that_one_node_leaves_for_another_is_an_input(project, artifacts):
    script = 'cp "$IN_X" helper.sh; echo same > "${OUT_F:-/dev/null}"'
    write(
        project, shell("a", script, sources={"x": "s"}, artifacts=artifacts), making("b", HIDDEN, needs=["a"])
    )
    for value, state in [("1", "complete"), ("1", "reused"), ("2", "complete"), ("1", "reused")]:
        project.write("s", f"V={value}")
        assert (states(build(project))["b"], project.read("dist/b.txt")) == (state, f"{value}\n")
    (project.dir / "helper.sh").unlink()
    project.cli("cache", "invalidate", "b.yaml", "b")
    assert (states(build(project))["b"], project.read("dist/b.txt")) == ("complete", "1\n")


def test_a_helper_that_is_edited_while_a_node_runs_is_neither_kept_nor_published(project):
    project.write("helper.sh", "V=0")
    write(project, making("a", HIDDEN))
    rebuilt(project)
    project.write("helper.sh", "V=1")
    write(project, making("a", f"{HIDDEN}; {PAUSE}"))
    assert built_during(project, lambda: project.write("helper.sh", "V=2")) == 1
    assert project.cli("verify", "dist").code == 1
    assert (rebuilt(project), project.read("dist/a.txt")) == (["a"], "2\n")
    project.write("helper.sh", "V=1")
    assert (rebuilt(project), project.read("dist/a.txt")) == (["a"], "1\n")


@pytest.mark.parametrize("sources", [{}, {"x": "helper.sh"}])
def test_a_file_that_is_edited_and_put_back_while_a_node_runs_leaves_no_checkpoint(project, sources):
    project.write("helper.sh", "V=1")
    write(project, making("a", PAUSE, sources=sources))
    assert built_during(project, lambda: [project.write("helper.sh", f"V={n}") for n in (2, 1)]) == 0
    assert rebuilt(project) == ["a"]


@pytest.mark.parametrize("script", ["cat parts/*.md", "find parts -type f | sort | xargs cat"])
def test_a_file_that_is_added_while_a_node_runs_is_not_taken_for_its_leftover(project, script):
    project.write("parts/1.md", "1")
    write(project, making("a", f"{script}; {PAUSE}"))
    built_during(project, lambda: project.write("parts/2.md", "2"))
    assert (rebuilt(project), project.read("dist/a.txt")) == (["a"], "12")


def test_a_node_that_rewrites_what_it_reads_is_published_and_never_reused(project):
    project.write("count", "0")
    write(project, making("a", "n=$(cat count); echo $((n + 1)) > count; echo $n"))
    for expected in ("0\n", "1\n"):
        assert (codes(build(project)), project.read("dist/a.txt")) == (["cache.skipped"], expected)


def test_a_resume_does_not_publish_what_an_edited_helper_has_outdated(project):
    project.write("helper.sh", "V=1")
    hang = "[ -e ../go ] || { echo $$ > b.pid; exec sleep 60; }"
    write(project, making("a", HIDDEN), making("b", hang, needs=["a"], idempotent=True))
    project.killed_during("b", "build", "b.yaml")
    run_id = project.cli("list", "--json").json()[0]["record"]["runId"]
    project.cli("resolve", run_id, "--kill")
    project.write("helper.sh", "V=2")
    project.write("../go", "")
    result = project.cli("resume", run_id)
    assert result.code == 1 and "helper.sh has changed" in result.err and not project.read("dist/a.txt")


@pytest.mark.slow
def test_the_programs_and_variables_that_scripts_name_are_in_the_key(project):
    project.env["PATH"] = f"{project.root / 'bin'}:{project.env['PATH']}"
    project.write("../bin/conv", "#!/bin/sh\necho 1\n").chmod(0o755)
    project.write("helper.sh", 'V=$(conv)"${INNER:-}"')
    write(
        project, making("a", ". ./helper.sh; echo $V"), making("b", 'echo "${MODE:-}"'), making("c", "echo")
    )
    rebuilt(project)
    edit_keeping_size_and_time(project.root / "bin/conv", "#!/bin/sh\necho 2\n")
    assert (rebuilt(project), project.read("dist/a.txt")) == (["a"], "2\n")
    assert [rebuilt(project, env={name: "x"}) for name in ("INNER", "MODE", "OTHER")] == [["a"], ["b"], []]
    assert rebuilt(project, env={"TZ": "Asia/Tokyo"}) == ["a", "b", "c"]


def test_a_library_of_a_python_that_a_script_runs_is_in_the_key(project):
    project.env["PATH"] = f"{project.root / 'venv/bin'}:{project.env['PATH']}"
    project.write("../venv/bin/python3", "#!/bin/sh\n").chmod(0o755)
    old = project.write("../venv/lib/python3.11/site-packages/lib-1.0.dist-info/METADATA", "").parent
    write(project, making("a", "python3 -m lib"))
    assert (rebuilt(project), rebuilt(project)) == (["a"], [])
    old.rename(old.with_name("lib-2.0.dist-info"))
    assert rebuilt(project) == ["a"]


@pytest.mark.slow
def test_a_functions_key_covers_what_it_imported_and_read(project):
    folders = [project.root / "editable", project.root / "site-packages"]
    project.env["PYTHONPATH"] = os.pathsep.join(map(str, folders))
    source = """
        import os, library
        TEXT = "1"
        def go(f):
            f.write_text(TEXT + library.TEXT + os.environ.get("MODE", ""))
    """
    module = project.write("../editable/mine.py", source)
    project.write("../site-packages/library.py", "TEXT = 'a'")
    node = {"id": "a", "provider": "python.call", "parameters": {"function": "mine:go"}}
    write(project, node | {"artifacts": {"f": "a.txt"}}, making("b", "echo"))

    def result(**env):
        found = states(build(project, env=env))
        return [step for step in found if found[step] != "reused"], project.read("dist/a.txt")

    assert (result(), result()) == ((["a", "b"], "1a"), ([], "1a"))
    edit_keeping_size_and_time(module, module.read_text().replace("1", "2"))
    assert result() == (["a"], "2a")
    project.write("../site-packages/library.py", "TEXT = 'bb'")
    assert (result(), result(MODE="x"), result(MODE="x")) == ((["a"], "2bb"), (["a"], "2bbx"), ([], "2bbx"))


def test_a_copy_of_the_folder_reuses_a_shared_cache(project):
    project.env["PERDURE_CACHE"] = str(project.root / "cache")
    project.write("helper.sh", "V=1")
    write(project, making("a", HIDDEN))
    shutil.copytree(project.dir, project.root / "copy")
    assert (rebuilt(project), states(build(project, cwd=project.root / "copy"))) == (["a"], {"a": "reused"})


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("is_default", [False, True])
def test_a_hermetic_node_has_only_its_declared_files(project, is_default):
    for name in ("helper.sh", "parts/1.md", "../outside.txt", "listed.txt"):
        project.write(name, "V=1\n")
    sources = {"parts": "parts", "outside": "../outside.txt"}
    script = 'ls . "$IN_PARTS/.." | sort -u | grep -v :; cat ../outside.txt listed.txt'
    own = [{}, {"hermetic": False}] if is_default else [{"hermetic": True}, {}]
    nodes = (
        shell("a", f'({script}) > "$OUT_F"', sources=sources, artifacts={"f": "a.txt"}),
        making("b", HIDDEN),
    )
    listed = {"files": ["listed.txt"]}
    write(project, nodes[0] | own[0], nodes[1] | own[1], workflow=listed, build={"hermetic": is_default})
    build(project)
    assert project.read("dist/a.txt").split() == ["listed.txt", "parts", "V=1", "V=1"]
    for name, expected in [("helper.sh", "reused"), ("parts/1.md", "complete"), ("listed.txt", "complete")]:
        project.write(name, "V=2\n")
        assert states(build(project))["a"] == expected
    assert project.read("dist/b.txt") == "2\n"


@pytest.mark.parametrize("script", [HIDDEN, 'python3 "$IN_X" 2>&1 | tail -1 >&2'])
def test_a_hermetic_node_that_needs_an_undeclared_file_fails(project, script):
    for name, text in {"helper.sh": "V=1", "helper.py": "", "main.py": "import helper"}.items():
        project.write(name, text)
    write(project, making("a", script, sources={"x": "main.py"}, hermetic=True))
    assert "helper" in build(project, code=1)["diagnostics"][0]["message"]


@pytest.mark.slow
def test_a_large_folder_that_is_watched_between_nodes_gives_the_same_results(project):
    for number in range(300):
        project.write(f"many/{number % 7}/{number}.txt", "")
    project.write("../real.sh", "V=1")
    (project.dir / "helper.sh").symlink_to("../real.sh")
    leaving = 'date +%N > "many/3/$RANDOM.tmp"; echo'
    scripts = {
        "a": leaving,
        "b": leaving,
        "c": f"mkdir -p new; date > new/x; {leaving}",
        "d": f"{HIDDEN}; {PAUSE}",
    }
    write(project, *(making(id, script) for id, script in scripts.items()))
    assert built_during(project, lambda: project.write("../real.sh", "V=2")) == 1
    project.write("../real.sh", "V=1")
    assert (rebuilt(project), rebuilt(project)) == (["d"], [])
    for name in ("go", "paused"):
        (project.root / name).unlink()
    project.cli("cache", "invalidate", "b.yaml")
    assert built_during(project, lambda: project.write("many/2/2.txt", "edited")) == 0
    project.write("many/2/2.txt", "")
    assert rebuilt(project) == ["d"]


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize("sources", [{}, {"x": "lib/helper.py"}, {"x": "lib"}])
def test_a_rerun_does_not_use_the_bytecode_of_a_helper_as_it_was(project, sources):
    project.env.pop("PYTHONDONTWRITEBYTECODE", None)
    helper = project.write("lib/helper.py", "print(1)")
    write(project, making("a", f"{sys.executable} -c 'import lib.helper'", sources=sources))
    assert (rebuilt(project), rebuilt(project)) == (["a"], []) and (project.dir / "lib/__pycache__").exists()
    edit_keeping_size_and_time(helper, "print(2)")
    assert (rebuilt(project), project.read("dist/a.txt")) == (["a"], "2\n")


@pytest.mark.slow
def test_a_builds_own_output_may_be_piped_to_a_log(project):
    write(project, making("a", "echo"))
    for _ in range(3):
        script = f"{shlex.join(PERDURE)} build b.yaml 2>&1 | tee build.log"
        subprocess.run(["bash", "-c", script], cwd=project.dir, env=project.env, capture_output=True)
    assert project.lines() == ["a"]


def test_a_hermetic_function_is_reused_until_its_own_code_changes(project):
    project.write("work.py", "import helper\ndef go(x, f):\n    f.write_text(x.read_text() + helper.TEXT)\n")
    node = {"id": "a", "provider": "python.call", "parameters": {"function": "work:go"}, "hermetic": True}
    write(project, node | {"sources": {"x": "s"}, "artifacts": {"f": "a.txt"}})
    project.write("s", "s")
    for other, text, state in [("1", "1", "complete"), ("2", "1", "reused"), ("2", "2", "complete")]:
        project.write("other", other)
        project.write("helper.py", f"TEXT = '{text}'")
        assert (states(build(project)), project.read("dist/a.txt")) == ({"a": state}, f"s{text}")


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize(
    ("script", "path", "declared"),
    [
        ("python3 main.py", "helper.py", "helper.py"),
        ("python3 -m package.first", "package/second.py", "package"),
        ("python3 -c 'import helper'", "helper.py", "helper.py"),
        ("PYTHONPATH=../lib python3 main.py", "../lib/helper.py", "../lib"),
        ("cd ../lib; python3 helper.py", "../lib/helper.py", "../lib"),
        ("cd lib; python3 helper.py", "lib/helper.py", "lib"),
        ("grep -rh . data | python3", "data/deep/x", "data"),
        ("grep -rh . ../data | python3", "../data/x", "../data"),
        ('cat "$DATA"/* | python3', "../data/x", "../data"),
    ],
)
def test_a_module_or_folder_is_in_the_key_although_another_node_declares_it(project, script, path, declared):
    project.env["DATA"] = str(project.root / "data")
    project.write("main.py", "import helper")
    project.write("package/first.py", "from . import second")
    project.write(path, "print(1)")
    nodes = making("b", "echo", sources={"x": declared}), making("c", "echo data lib # package\n:")
    write(project, making("a", script), *nodes)
    assert (rebuilt(project), rebuilt(project)) == (["a", "b", "c"], [])
    project.write(path, "print(22)")
    assert (rebuilt(project), project.read("dist/a.txt")) == (["a", "b"], "22\n")


def test_modules_of_one_package_rerun_only_the_nodes_that_import_them(project):
    for name in "ab":
        project.write(f"steps/{name}.py", "print(1)")
    nodes = (making(n, f"python3 -m steps.{n}; cd steps; python3 {n}.py") for n in "ab")
    write(project, *(each | {"sources": {"x": f"steps/{each['id']}.py"}} for each in nodes))
    rebuilt(project)
    project.write("steps/b.py", "print(22)")
    assert rebuilt(project) == ["b"]


def test_a_folder_in_which_nodes_work_reruns_nothing(project):
    project.write(".gitignore", "work")
    project.write("work/old", "")
    write(project, *(making(n, "mktemp -p work") for n in "ab"))
    assert (rebuilt(project), rebuilt(project)) == (["a", "b"], [])


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("python", [".venv/bin/python", ". .venv/bin/activate; python"])
def test_a_commands_python_adds_its_libraries_and_the_editable_packages_that_it_imports(project, python):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project.dir / ".venv"], check=True)
    (site,) = project.dir.glob(".venv/lib/python*/site-packages")
    (site / "mine.pth").write_text(str(project.root / "editable"))
    project.write("../editable/mine/__init__.py", "print(open(__file__[:-11] + 'data').read())")
    project.write("../editable/mine/data", "1")
    write(project, making("a", f"{python} -c 'import mine'"), making("b", f"{python} -c 'import os'"))
    assert (rebuilt(project), rebuilt(project)) == (["a", "b"], [])
    project.write("../editable/mine/data", "2")
    assert (rebuilt(project), project.read("dist/a.txt")) == (["a"], "2\n")
    (site / "library-2.0.dist-info").mkdir()
    assert rebuilt(project) == ["a", "b"]


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("path", ["ignored.csv", "declared.csv"])
def test_a_functions_key_covers_a_file_that_it_read_and_the_folders_digest_leaves_out(project, path):
    project.write(".gitignore", "ignored.csv")
    project.write("declared.csv", "")
    project.write("work.py", f"def go(f):\n    f.write_text(open({path[:-4]!r} + '.csv').read())\n")
    node = {"id": "a", "provider": "python.call", "parameters": {"function": "work:go"}}
    write(project, node | {"artifacts": {"f": "a.txt"}}, making("b", "echo", sources={"x": "declared.csv"}))
    for text, state in [("1", "complete"), ("1", "reused"), ("2", "complete")]:
        project.write(path, text)
        assert (states(build(project))["a"], project.read("dist/a.txt")) == (state, text)


def test_a_hermetic_function_that_reads_a_listed_file_is_reused(project):
    project.write("listed.txt", "1")
    source = "def go(f):\n    f.write_text(open(__file__.replace('work.py', 'listed.txt')).read())\n"
    project.write("work.py", source)
    node = {"id": "a", "provider": "python.call", "parameters": {"function": "work:go"}, "hermetic": True}
    write(project, node | {"artifacts": {"f": "a.txt"}}, workflow={"files": ["listed.txt"]})
    assert [states(build(project))["a"] for _ in range(2)] == ["complete", "reused"]


@pytest.mark.parametrize("path", ["../outside.md", "declared.md"])
def test_a_named_file_that_is_edited_while_a_node_runs_is_not_taken_for_its_leftover(project, path):
    project.write("declared.md", "1")
    project.write(path, "1")
    write(project, making("b", "echo", sources={"x": "declared.md"}), making("a", f"head {path}; {PAUSE}"))
    built_during(project, lambda: project.write(path, "2"))
    assert "a" in rebuilt(project) and project.read("dist/a.txt") == "2"
