"""A file of the Workspace that holds a secret is as any other, but sealed."""

import os

import pytest

from perdure.errors import WorkflowEnvironmentError
from support.leaks import assert_nowhere
from support.project import fence

HEAD = "---\nworkflow: {workspace: isolated, secrets: [TOKEN]}\n---\n"
GATE = "<Approve>Go on?</Approve>\n"
RANDOM = "od -An -N12 -tx1 /dev/urandom | tr -d ' '"
MAKE = fence('echo "key $TOKEN" > key; chmod 640 key; echo fine > other')


@pytest.fixture
def project(project):
    project.env |= {"TOKEN": "declared-value", "OUT": str(project.dir), "PERDURE_KEY": "the right one"}
    return project


def extracted(project, *words, run="r"):
    out = project.dir / f"files-{os.urandom(4).hex()}"
    result = project.cli("files", run, "--to", str(out), *words)
    assert (result.code, result.err) == (0, "")
    return {str(path.relative_to(out)): path.read_text() for path in out.rglob("*") if path.is_file()}


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("secret", ["declared-value", "k7Qz9"])
def test_it_lasts_through_a_wait_a_rotation_and_a_fork_and_is_given_back(project, secret):
    project.env["TOKEN"] = secret
    assert project.start(HEAD + MAKE + GATE + fence("cat key; ls -l key | cut -c1-10")).warnings == []
    assert project.cli("files", "r").out.splitlines()[-1].split() == ["-", "withheld", "key"]
    assert_nowhere(project, secret)
    project.env["TOKEN"] = "rotated-since"
    assert project.approve().out.split() == ["key", "***", "-rw-r-----"]
    assert project.cli("fork", "r", "--at", "1", "--id", "f").code == 2
    project.answer({"approved": True}, "f")
    assert project.resume("f").out.split() == ["key", "***", "-rw-r-----"]
    for run in ("r", "f"):
        assert extracted(project, run=run) == {"key": f"key {secret}\n", "other": "fine\n"}
        assert_nowhere(project, secret, run=run)


def test_it_is_rolled_back_after_a_crash(project):
    change = 'echo more >> key; [ -e "$OUT/step.pid" ] || { echo $$ > "$OUT/step.pid"; exec sleep 300; }'
    project.write("flow.md", HEAD + MAKE + fence(change, "bash idempotent exec"))
    project.killed_during("step", "start", "flow.md", "--id", "r")
    assert project.cli("resolve", "r", "--kill").code == 0
    assert project.resume().status == "completed"
    assert extracted(project)["key"] == "key declared-value\nmore\n"
    assert extracted(project, "--at", "1")["key"] == "key declared-value\n"


def test_it_may_lose_its_secret_or_be_removed(project):
    project.start(
        HEAD + MAKE + fence("mkdir d; cp key d/copy; cp key e") + fence("echo open > key; rm -r d e")
    )
    assert extracted(project) == {"key": "open\n", "other": "fine\n"}
    assert "withheld" not in project.cli("files", "r").out


def test_one_that_has_not_changed_is_sealed_once(project):
    project.start(HEAD + MAKE + fence("true") + GATE + fence("true"))
    project.approve()
    assert len(list(project.store.files("r").sealed.iterdir())) == 1


def test_a_name_may_hold_a_secret_or_be_no_text(project):
    make = (
        """mkdir "$TOKEN"; echo 1 > "$TOKEN/a"; ln -s "$TOKEN/a" link; echo 2 > $'\\xff'; echo 3 > $'\\xfe'"""
    )
    project.start(HEAD + fence(make) + GATE + fence("cat link; rm $'\\xfe'"))
    assert_nowhere(project, "declared-value")
    assert project.approve().out.split() == ["1"]
    assert extracted(project) == {"declared-value/a": "1\n", "link": "1\n", os.fsdecode(b"\xff"): "2\n"}


def test_a_credential_that_was_never_printed_is_sealed(project):
    project.write("token", token := "ghp_" + os.urandom(18).hex())
    project.start(HEAD + fence('cp "$OUT/token" .'))
    assert extracted(project) == {"token": token}
    assert_nowhere(project, token)


def test_all_that_a_secret_fence_writes_is_sealed_and_stays_so(project):
    generate = fence(f"{RANDOM} > pw", "bash secret exec")
    project.start(HEAD + fence("echo fine > other") + generate + fence("echo more >> pw"))
    assert_nowhere(project, extracted(project)["pw"].split()[0])
    assert project.cli("files", "r").out.count("withheld") == 1


def test_what_a_secret_fence_has_written_is_sealed_when_a_step_beside_it_ends_first(project):
    wait = "until [ -s {} ]; do sleep 0.02; done"
    generate = fence(f"{RANDOM} > pw; {wait.format('seen')}", "bash secret exec")
    beside = fence(wait.format("pw")) + fence("echo 1 > seen")
    project.start(f"{HEAD}<All><Spawn>\n\n{generate}\n</Spawn><Spawn>\n\n{beside}\n</Spawn></All>\n")
    assert_nowhere(project, extracted(project)["pw"].strip())


@pytest.mark.sampled(every=2)
@pytest.mark.parametrize("gate", ["", GATE])
@pytest.mark.parametrize("move", ["mv", "cp"])
def test_what_a_secret_fence_has_written_is_sealed_under_another_name_too(project, move, gate):
    generate = fence(f"(echo two lines; {RANDOM}) > pw", "bash secret exec")
    project.start(HEAD + generate + gate + fence(f"{move} pw other"))
    if gate:
        project.approve()
    assert_nowhere(project, extracted(project)["other"].split()[-1])


def test_a_token_that_a_secret_fence_has_only_written_is_masked(project):
    show = fence('cat pw; echo "T=$(cat pw)" > env')
    assert project.start(
        HEAD + fence(f"{RANDOM} > pw", "bash secret exec") + show + GATE + show
    ).out.split() == ["***"]
    assert project.approve().out.split() == ["***"]
    assert_nowhere(project, extracted(project)["pw"].strip())


def test_what_file_wrote_in_a_shared_directory_is_given_back(project):
    source = fence('echo "$TOKEN"', 'bash exec as="t"') + '<File path="d/env">T={t.stdout}</File>'
    project.start("---\nworkflow: {secrets: [TOKEN]}\n---\n" + source)
    assert extracted(project) == {"d/env": "T=declared-value\n"}
    assert_nowhere(project, "declared-value")


def test_without_the_key_nothing_is_run_and_nothing_is_lost(project):
    project.start(HEAD + MAKE + GATE + fence("cat key"))
    project.env["PERDURE_KEY"] = "another"
    with pytest.raises(WorkflowEnvironmentError, match="key is sealed, and no key at hand opens it"):
        project.approve()
    assert "PERDURE_KEY" in project.cli("files", "r", "--to", "out").err
    project.env["PERDURE_KEY"] = "the right one"
    assert project.resume().out.split() == ["key", "***"]


def test_reducing_the_results_erases_it(project):
    project.start(HEAD + MAKE)
    assert project.cli("reduce", "r", "--classes", "results").code == 0
    assert not project.store.files("r").sealed.exists()


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read any file")
def test_what_a_command_has_closed_to_everyone_is_retained_with_its_mode(project):
    show = fence("ls -ld d | cut -c1-10; chmod 700 d; chmod 600 d/a; cat d/a")
    project.start(HEAD + fence("mkdir d; echo 1 > d/a; chmod 0 d/a d") + GATE + show)
    assert project.cli("fork", "r", "--at", "1", "--id", "f").code == 2
    project.answer({"approved": True}, "f")
    assert project.resume("f").out.split() == ["d---------", "1"]
