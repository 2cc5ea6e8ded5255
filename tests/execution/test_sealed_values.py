"""A secret value is the same, and masked, for as long as its run needs it, and is never in clear."""

import itertools
import json
import os
import signal
import sys

import pytest

import perdure
from perdure.errors import WorkflowCandidateError
from perdure.store.sqlite.database import run_exists
from support.graphs import graph, shell
from support.leaks import assert_nowhere, files_holding
from support.project import CRASHING, Project, fence

RANDOM = "od -An -N18 -tx1 /dev/urandom | tr -d ' \\n'"
GATE = "<Approve>Go on?</Approve>\n"
USE = fence("echo {pw.stdout} >> used; echo is {pw.stdout}")
FAIL = fence("[ -e fixed ]", "bash idempotent exec")


def generate(words="secret idempotent"):
    return fence(f"echo made >> ledger; {RANDOM}", f'bash {words} exec as="pw" id=make')


def with_own_key(project):
    (project.root / "tmp").mkdir()
    project.env |= {"XDG_CONFIG_HOME": str(project.root / "config"), "TMPDIR": str(project.root / "tmp")}
    return project


@pytest.fixture
def project(project):
    return with_own_key(project)


def the_one_password(project, uses):
    used = project.lines("used")
    assert (len(used), len(set(used)), len(used[0]), project.lines()) == (uses, 1, 36, ["made"])
    return used[0]


def sealed(project, run="r"):
    return sorted(path.name.partition("-")[0] for path in project.store.files(run).sealed.glob("*"))


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("words", ["secret", "secret idempotent"])
def test_a_generated_password_is_the_same_after_a_resume_and_erased_at_the_end(project, words):
    project.start(generate(words) + USE + GATE + USE)
    assert_nowhere(project, the_one_password(project, 1))
    assert sealed(project) == ["value"]
    assert project.approve().out.split() == ["is", "***"]
    assert_nowhere(project, the_one_password(project, 2))
    assert sealed(project) == []


def test_the_key_is_private_and_is_made_on_first_need(project):
    project.start(GATE, id="plain")
    project.write("once.md", generate() + USE)
    assert project.cli("run", "once.md").code == 0
    assert not (project.root / "config").exists()
    project.start(generate() + GATE)
    (key,) = (project.root / "config/perdure").iterdir()
    assert (key.name, key.stat().st_mode & 0o777, key.parent.stat().st_mode & 0o777) == ("key", 0o600, 0o700)
    assert_nowhere(project, key.read_text().strip())


def workfile(**more):
    def command(id, script, **parameters):
        return {"id": id, "action": "shell.run", "with": {"script": script} | parameters}

    def use(id):
        return command(id, "echo $T | cut -c5- >> used", env={"T": "{{ make.stdout }}"})

    make = command("make", f"echo made >> ledger; printf ghp_; {RANDOM}") | more
    return json.dumps({"steps": [make, use("one"), {"id": "gate", "wait_for": {"event": "go"}}, use("two")]})


def test_a_workfile_has_the_same_token_after_a_wait(project):
    project.start(workfile(), file="flow.yaml")
    assert project.cli("send", "go", "1").code == 0
    assert project.resume().status == "completed"
    assert_nowhere(project, the_one_password(project, 2))


def test_a_workfile_step_that_says_refresh_gives_a_new_token(project):
    project.start(workfile(refresh=True), file="flow.yaml")
    assert (project.cli("send", "go", "1").code, sealed(project)) == (0, [])
    assert (project.resume().status, project.lines()) == ("completed", ["made", "made"])
    assert [len(each) for each in set(project.lines("used"))] == [36, 36]


def test_a_graph_has_the_same_token_in_a_retry(project):
    use = {"inputs": {"t": "make.stdout"}}
    nodes = (
        shell("make", f"echo made >> ledger; printf ghp_; {RANDOM}"),
        shell("use", 'echo "${IN_T:4}" >> used; [ -e fixed ]', **use),
    )
    assert project.start(graph(*nodes), file="flow.yaml").status == "failed"
    project.write("fixed", "")
    assert project.cli("retry", "r", "--id", "f").code == 0
    assert_nowhere(project, the_one_password(project, 2), run="f")
    assert sealed(project, "f") == []


def test_a_python_block_binds_the_same_secret_after_a_resume(project):
    block = fence(
        "import os\npw = {'stdout': os.urandom(18).hex()}\nopen('ledger', 'a').write('made')",
        "python secret eval",
    )
    project.start(block + USE + GATE + USE)
    assert project.approve().status == "completed"
    assert_nowhere(project, the_one_password(project, 2))


def test_a_captured_secret_is_sealed_also_as_the_key_of_a_mapping(project):
    bind = fence("users = {pw.stdout: 'app'}", "python eval")
    use = fence("print(*users, file=open('used', 'a'))", "python eval")
    project.start(generate() + bind + use + GATE + use)
    assert project.approve().status == "completed"
    assert_nowhere(project, the_one_password(project, 2))


def test_a_rotation_does_not_change_a_value_that_held_the_secret_by_chance(project):
    project.env["DB"] = "postgres"
    project.write("host", "postgres-staging-7")
    declared = "---\nworkflow: {secrets: [DB]}\n---\n"
    project.start(
        declared + fence("cat host", 'bash exec as="h"') + GATE + fence('echo {h.stdout} "$DB" > used')
    )
    project.env["DB"] = "NEWSECRET"
    project.approve()
    assert project.lines("used") == ["postgres-staging-7 NEWSECRET"]


def test_a_resume_goes_on_masking_a_value_that_it_does_not_use(project):
    project.start(
        generate() + USE + GATE + fence("cat used; base64 used >&2") + fence("cat used", 'bash exec as="x"')
    )
    execution = project.approve()
    assert execution.out.split()[-1] == "***"
    assert_nowhere(project, the_one_password(project, 1), shown=execution.out + execution.err)


@pytest.mark.slow
def test_a_retry_and_a_fork_have_the_same_value_and_owe_their_source_nothing(project):
    project.start(generate() + USE + FAIL + GATE + USE + fence("cat used"))
    project.write("fixed", "")
    assert project.cli("export", "r", "--output", "r.xmd").code == 0
    assert project.cli("retry", "r", "--id", "retry").code == 2
    assert project.cli("fork", "r", "--at", "2", "--id", "fork").code == 2
    assert project.cli("fork", "--artifact", "r.xmd", "--at", "2", "--id", "copy").code == 2
    assert project.cli("delete", "r").code == 0
    assert not project.store.files("r").sealed.exists()
    for run in ("retry", "fork", "copy"):
        project.answer({"approved": True}, run)
        assert set(project.resume(run).out.split()) == {"is", "***"}
    assert_nowhere(project, the_one_password(project, 4), run="retry")


def test_a_retry_masks_the_secret_of_the_step_that_it_drops(project):
    leak = fence(f"[ -e fixed ] || {{ {RANDOM} | tee old; exit 1; }}", 'bash secret exec as="pw"')
    assert project.start(leak + fence("cat old")).status == "failed"
    project.write("fixed", "")
    assert project.cli("retry", "r", "--id", "f").out.split() == ["***"]


def test_a_cancel_erases_the_value(project):
    project.start(generate() + GATE + USE)
    assert (project.cli("cancel", "r").code, sealed(project)) == (0, [])


def with_cleanup(body):
    return f"<Try>\n{body}<Finally>\n{USE}</Finally>\n</Try>\n"


def test_a_cancel_fetches_the_token_that_its_clean_up_needs(project):
    project.start(generate("refresh") + with_cleanup(GATE))
    assert (project.cli("cancel", "r").code, project.status().state) == (0, "cancelled")
    assert (project.lines(), len(project.read("used").strip())) == (["made", "made"], 36)


def test_a_cancel_without_the_key_waits_for_it_rather_than_skip_the_clean_up(project):
    project.env["PERDURE_KEY"] = "the right one"
    project.start(generate() + USE + with_cleanup(GATE))
    refused = project.cli("cancel", "r", env={"PERDURE_KEY": "another"})
    assert (refused.code, "clean-up is held" in refused.err, sealed(project)) == (1, True, ["value"])
    assert (project.cli("cancel", "r").code, project.status().state) == (0, "cancelled")
    the_one_password(project, 2)


def test_a_cancel_during_the_fetch_of_a_token_still_cleans_up(project):
    hang = "if rm slow; then echo $$ > fetch.pid; exec sleep 300; fi"
    fetch = fence(f"{hang}; {RANDOM}", 'bash refresh idempotent exec as="pw"')
    project.start(fetch + with_cleanup(GATE + fence("echo {pw.stdout} > reached")))
    project.answer({"approved": True})
    project.write("slow", "")
    resume = project.spawn("resume", "r")
    project.pid("fetch")
    assert (project.cli("cancel", "r").code, resume.wait()) == (0, 3)
    assert (len(project.lines("used")), project.read("reached")) == (1, "")


def test_a_fork_of_a_completed_run_is_held_rather_than_given_another_value(project):
    project.start(generate() + USE)
    held = project.cli("fork", "r", "--at", "make", "--id", "f")
    assert (held.code, "flow.value_withheld" in held.err) == (4, True)
    the_one_password(project, 1)


def test_a_fork_of_a_completed_run_shows_nothing_of_the_value_that_was_erased(project):
    project.start(generate() + USE + fence("cat used"))
    fork = project.cli("fork", "r", "--at", "2", "--id", "f")
    assert (fork.code, "was erased" in fork.err, "no key" in fork.err) == (0, True, False)
    assert_nowhere(project, the_one_password(project, 1), shown=fork.out + fork.err, run="f")


def test_a_fork_that_has_had_the_value_made_again_shows_its_output(project):
    project.start(generate() + USE)
    assert project.cli("fork", "r", "--at", "make", "--id", "f").code == 4
    assert project.cli("resolve", "f", "--again").code == 0
    assert project.resume("f").out.split() == ["is", "***"]


@pytest.mark.parametrize(("today", "code", "used"), [("first-value", 0, 2), ("rotated-value", 4, 1)])
def test_a_fork_of_a_completed_run_takes_a_declared_secret_only_if_it_is_the_same(project, today, code, used):
    project.env["TOKEN"] = "first-value"
    make = fence('echo "a $TOKEN"', 'bash exec as="pw" id=make')
    project.start("---\nworkflow: {secrets: [TOKEN]}\n---\n" + make + USE)
    assert sealed(project) == []
    assert project.cli("fork", "r", "--at", "make", "--id", "f", env={"TOKEN": today}).code == code
    assert project.lines("used") == ["a first-value"] * used


@pytest.mark.parametrize("is_damaged", [False, True])
def test_without_its_key_a_run_is_held_and_with_it_goes_on(project, is_damaged):
    project.env["PERDURE_KEY"] = "the right one"
    project.start(generate() + USE + GATE + USE)
    project.answer({"approved": True})
    (item,) = project.store.files("r").sealed.iterdir()
    content = item.read_bytes()
    item.write_bytes(content[:30] + bytes([content[30] ^ is_damaged]) + content[31:])
    held = project.cli("resume", "r", env={} if is_damaged else {"PERDURE_KEY": "another"})
    assert (held.code, "flow.value_withheld" in held.err, "$PERDURE_KEY" in held.err) == (4, True, True)
    the_one_password(project, 1)
    item.write_bytes(content)
    assert (project.resume().status, project.status().holds) == ("completed", [])
    the_one_password(project, 2)
    assert not (project.root / "config").exists()


def test_a_value_that_an_operator_had_made_again_stays_also_if_the_first_key_turns_up(project):
    project.env["PERDURE_KEY"] = "lost"
    project.start(generate() + GATE + USE + GATE + USE)
    del project.env["PERDURE_KEY"]
    assert project.approve().status == "suspended"
    assert project.cli("resolve", "r", "--done").code == 1
    assert project.cli("resolve", "r", "--again").code == 0
    assert project.resume().out.split() == ["is", "***"]
    project.env["PERDURE_KEY"] = "lost"
    assert project.approve().status == "completed"
    assert (project.lines(), len(set(project.lines("used")))) == (["made", "made"], 1)


def test_without_its_key_a_run_that_does_not_need_the_value_ends_and_shows_nothing_of_it(project):
    project.env["PERDURE_KEY"] = "the right one"
    captured = fence("cat used", 'bash exec as="x"') + "{x.stdout}"
    project.start(generate() + USE + GATE + fence("cat used") + captured)
    project.env["PERDURE_KEY"] = "another"
    execution = project.approve()
    assert (execution.status, "output of commands is withheld" in execution.warnings[0]) == (
        "completed",
        True,
    )
    assert_nowhere(project, the_one_password(project, 1), shown=execution.out)


def test_where_no_key_can_be_made_the_step_is_recorded_all_the_same(project):
    (project.root / "config").write_text("not a folder")
    execution = project.start(generate() + USE + GATE + USE)
    assert "secrets cannot be sealed" in execution.warnings[0]
    assert (project.approve().status, project.status().state) == ("suspended", "held")
    assert_nowhere(project, the_one_password(project, 1))


def test_a_refresh_step_seals_nothing_and_is_fetched_by_each_execution_that_needs_it(project):
    project.start(generate("refresh") + USE + USE + GATE + GATE + USE)
    assert (sealed(project), project.approve().status, project.lines()) == ([], "suspended", ["made"])
    assert (project.approve().status, project.lines()) == ("completed", ["made", "made"])
    first, same, fresh = project.lines("used")
    assert first == same != fresh
    assert_nowhere(project, first, fresh)


def test_a_refresh_token_is_withheld_also_beside_a_secret_that_is_known(project):
    project.env["CLIENT"] = "declared-client"
    fetch = fence(f'echo "$CLIENT $({RANDOM} | tee -a issued)"; echo >> issued', 'bash refresh exec as="pw"')
    project.start("---\nworkflow: {secrets: [CLIENT]}\n---\n" + fetch + USE + GATE + USE)
    assert project.approve().status == "completed"
    issued = project.lines("issued")
    assert project.read("used").split() == ["declared-client", issued[0], "declared-client", issued[1]]
    assert_nowhere(project, *issued)


def test_each_refetch_has_a_key_of_its_own_and_brings_its_user_name(project):
    lease = """printf '{"username": "v-%s", "password": "P%s"}' "${K:0:9}" "$K" """
    fetch = fence(f"K=$PERDURE_IDEMPOTENCY_KEY; {lease}", 'bash refresh exec as="pw"')
    use = fence("echo {pw.stdout} >> used")
    project.start(fetch + use + GATE + use + GATE + use)
    assert (project.approve().status, project.approve().status) == ("suspended", "completed")
    leases = [json.loads(line) for line in project.lines("used")]
    assert len({each["password"] for each in leases}) == 3
    assert [each["username"][2:] for each in leases] == [each["password"][1:10] for each in leases]


def test_a_token_that_a_secret_fence_prints_uncaptured_is_masked_after_a_resume(project):
    project.start(fence(f"{RANDOM} | tee token", "bash secret exec") + GATE + fence("cat token"))
    assert project.approve().out.split() == ["***"]
    assert_nowhere(project, project.read("token"))


def test_a_file_in_a_temporary_folder_is_sealed_while_the_run_waits(project):
    project.env["OUT"] = str(project.dir)
    inside = fence("echo {pw.stdout} > kept; chmod 640 kept") + GATE + fence('cp -p kept "$OUT/used"')
    project.start(generate() + USE + f"<TempDir>\n{inside}</TempDir>")
    assert_nowhere(project, password := the_one_password(project, 1))
    assert project.approve().status == "completed"
    assert (project.lines("used"), (project.dir / "used").stat().st_mode & 0o777) == ([password], 0o640)


def test_a_declared_secret_that_a_block_makes_a_number_of_is_sealed(project):
    project.env["PIN"] = "80417263"
    block = fence("import os; n = int(os.environ['PIN'])", "python eval")
    again = fence("open('used', 'w').write(str(n + 0))", "python eval")
    project.start("---\nworkflow: {secrets: [PIN]}\n---\n" + block + GATE + again)
    assert (project.approve().status, project.read("used")) == ("completed", "80417263")
    assert_nowhere(project, "80417263")


def test_no_program_inherits_the_key(project):
    project.env["PERDURE_KEY"] = "sesame-" + os.urandom(8).hex()
    call = '<Action name="python.call" with={{function: "os:system", args: ["env >> seen"]}} />\n'
    project.write(
        "flow.md", fence("env >> seen") + fence("import os; os.system('env >> seen')", "python eval") + call
    )
    assert project.cli("start", "flow.md").code == 0
    assert (project.read("seen").count("PERDURE_RUN_ID"), "sesame" in project.read("seen")) == (3, False)
    with pytest.raises(WorkflowCandidateError, match="PERDURE_KEY"):
        project.start("---\nworkflow: {env: [PERDURE_KEY]}\n---\n")


LINK = "https://example.net/get?access_token=" + "9f8a7b6c5d4e3f2a1b0c9d8e7f6a5b4c"
RETURNING = {
    "flow.md": "---\nreturns: {type: object}\n---\n"
    + fence("cat link", 'bash exec as="made"')
    + "<Return value={{link: made.stdout}} />",
    "flow.yaml": "steps: [{id: made, action: shell.run, with: {script: cat link}}]\n"
    "outputs: {link: '{{ made.stdout }}'}",
}


@pytest.fixture
def in_process(project, monkeypatch):
    project.write("link", LINK)
    monkeypatch.chdir(project.dir)
    for name in ("XDG_CONFIG_HOME", "PERDURE_RUNS"):
        monkeypatch.setenv(name, project.env[name])


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("name", RETURNING)
def test_the_caller_gets_the_outputs_and_the_terminal_does_on_request(project, in_process, name):
    project.write(name, RETURNING[name])
    assert perdure.start(name, run_id="r").value == {"link": LINK}
    assert perdure.start(name, run_id="r").value == perdure.inspect("r").value == {"link": LINK}
    for words in (["start", name], ["resume", "r"], ["run", name]):
        masked, revealed = project.cli(*words), project.cli(*words, "--reveal")
        assert (masked.json(), "--reveal" in masked.err) == ({"link": LINK[:-32] + "***"}, True)
        assert (revealed.json(), "--reveal" in revealed.err) == ({"link": LINK}, False)
    assert_nowhere(project, LINK[-32:])


def test_the_caller_of_a_graph_gets_its_outputs_and_none_is_kept(project, in_process):
    project.write(
        "flow.yaml", graph(shell("made", "cat link"), shell("use", "true", inputs={"x": "made.stdout"}))
    )
    assert perdure.start("flow.yaml", run_id="r").value["made"]["stdout"] == LINK
    assert sealed(project) == []
    masked, revealed = (project.cli("start", "flow.yaml", "--json", *more) for more in ([], ["--reveal"]))
    assert (LINK in masked.out, "--reveal" in masked.err, LINK in revealed.out) == (False, True, True)


@pytest.mark.slow
@pytest.mark.parametrize("side", ["before", "after"])
def test_a_kill_around_any_write_neither_changes_the_value_nor_leaves_it_in_clear(tmp_path, side):
    source = (
        generate()
        + '<File path="copy">{pw.stdout}</File>\n'
        + GATE
        + fence("echo {pw.stdout} | cmp - <(cat copy; echo)", "bash idempotent exec")
    )
    for point in itertools.count(1):
        (root := tmp_path / str(point)).mkdir()
        (countdown := root / "countdown").write_text(str(point))
        with Project(root) as project:
            with_own_key(project).write("flow.md", source)
            launcher = [sys.executable, CRASHING, f"{side}+syncs", "SIGKILL", str(countdown)]
            code = project.cli("start", "flow.md", "--id", "r", launcher=launcher).code
            made = project.read("copy")
            is_recorded = run_exists(project.store.files("r")) and bool(project.records("exec"))
            assert not made or files_holding(made, project.store.root, root / "tmp") == []
            runs = len(project.lines())
            assert project.start().status == "suspended"
            assert project.approve().status == "completed"
            assert len(project.lines()) == runs + (not is_recorded) and made in ("", project.read("copy"))
            assert files_holding(project.read("copy"), project.store.root, root / "tmp") == []
            assert "value" not in sealed(project)
        if code != -signal.SIGKILL:
            break
    assert point > 12
