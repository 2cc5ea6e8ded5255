"""A store on a disk that is full or read-only. Each test mounts a small file system of its own."""

import errno
import itertools
import os
import subprocess

import pytest

from support.in_process import call
from support.project import fence

FLOW = fence("echo hello") + '<File path="kept.txt">kept</File>\n'
CUT_OFF = fence("echo before") + fence("echo $$ > step.pid; kill -9 $PPID")


def mount(*words):
    return subprocess.run(["mount", *map(str, words)], capture_output=True, text=True)


def mount_tmpfs(root):
    return mount("-t", "tmpfs", "-o", "size=4m,nr_inodes=200", "tmpfs", root)


def mount_ext4(root):
    """With blocks smaller than a page of memory, as every small one has."""
    image = root.with_suffix(".img")
    subprocess.run(
        ["mkfs.ext4", "-q", "-b", "1024", "-N", "200", image, "8m"], capture_output=True, check=True
    )
    return mount("-o", "loop", image, root)


@pytest.fixture(params=[mount_tmpfs, mount_ext4])
def disk(project, request):
    """Has a run that completed, one that waits, and one whose latest commits a crash left in its log."""
    (root := project.store.root).mkdir()
    try:
        mounted = request.param(root)
    except FileNotFoundError as error:
        pytest.skip(f"{error.filename} is not installed")
    if mounted.returncode:
        pytest.skip(f"a file system cannot be mounted here: {mounted.stderr.strip()}")
    try:
        project.start(FLOW, id="completed")
        project.start("<Approve>Go?</Approve>\n", id="waiting", file="gate.md")
        project.write("crash.md", CUT_OFF)
        assert project.cli("start", "crash.md", "--id", "crashed").code == -9
        assert project.store.files("crashed").companions()[0].stat().st_size
        yield root
    finally:
        subprocess.run(["umount", "--lazy", root], check=True)


def use_up_blocks(root, leaving=0):
    (root / "spare").write_bytes(bytes(leaving))
    # ext4 holds some blocks back until it has written the others.
    for _ in range(3):
        with open(root / "filler", "ab", buffering=0) as file:
            with pytest.raises(OSError, match="No space"):
                while True:
                    file.write(bytes(1024))
            os.fsync(file.fileno())
    (root / "spare").unlink()


def use_up_inodes(root):
    with pytest.raises(OSError) as raised:
        for number in itertools.count():
            (root / f"filler-{number}").touch()
    assert raised.value.errno == errno.ENOSPC


def make_read_only(root):
    assert mount("-o", "remount,ro", root).returncode == 0


def copy_read_only(root):
    """As a backup has it: the databases and their logs, and nothing else."""
    for path in [*root.glob("*-shm"), *root.glob("*.lock")]:
        path.unlink()
    make_read_only(root)


def readings(project):
    """What each command that only reads prints."""
    lines = [("list", "--json"), ("list", "--verify", "--json"), ("prune", "--older-than", "1d", "--dry-run")]
    for run_id in ("completed", "waiting", "crashed", "comp"):
        lines += [(name, run_id) for name in ("logs", "history", "files", "evidence")]
        lines += [("status", run_id, "--json"), ("status", run_id, "--steps", "--json")]
        lines += [("replay", run_id, mode, "--json") for mode in ("--reconstruct", "--reevaluate")]
    lines += [("logs", "completed", "--follow"), ("history", "completed", "--forkable")]
    results = {line: call(project, *line) for line in lines}
    assert {line: each.err for line, each in results.items() if each.code} == {}
    return {line: each.out for line, each in results.items()}


@pytest.mark.sampled(every=8)
@pytest.mark.parametrize("constrain", [use_up_blocks, use_up_inodes, make_read_only, copy_read_only])
def test_every_command_that_only_reads_gives_what_it_gave_before(project, disk, constrain):
    before = readings(project)
    exported = call(project, "export", "crashed", "-o", "before.xmd", "--json").json()
    stored = project.stored()
    constrain(disk)
    assert readings(project) == before
    assert (
        call(project, "export", "crashed", "-o", "a.xmd", "--json").json()["identity"] == exported["identity"]
    )
    assert call(project, "export", "completed", "-o", "b.xmd").code == 0
    assert call(project, "report", "completed", "-o", "report.html").code == 0
    assert call(project, "files", "completed", "--to", "out").code == 0
    assert project.read("out/kept.txt") == "kept"
    assert stored.items() <= project.stored().items()


@pytest.mark.sampled(every=9)
@pytest.mark.parametrize("room", [0, 10_240, 36_864, 69_632, 81_920])
def test_runs_are_listed_though_the_index_does_not_fit(project, disk, room):
    use_up_blocks(disk, leaving=room)
    listed = call(project, "list", "--json").json()
    assert sorted(each["record"]["runId"] for each in listed) == ["completed", "crashed", "waiting"]


@pytest.mark.sampled(every=5)
@pytest.mark.parametrize("constrain", [use_up_blocks, use_up_inodes])
@pytest.mark.parametrize("run_id", ["completed", "waiting", "crashed"])
def test_a_run_is_deleted_from_a_full_disk(project, disk, constrain, run_id):
    constrain(disk)
    deleted = call(project, "delete", run_id)
    assert deleted.code == 0, deleted.err
    assert not project.store.files(run_id).database.exists()


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize("words", [("prune", "--older-than", "1ms"), ("evict", "completed")])
def test_an_eviction_from_a_full_disk_makes_room_and_keeps_the_id_taken(project, disk, words):
    use_up_blocks(disk)
    evicted = call(project, *words)
    assert evicted.code == 0, evicted.err
    assert "run completed (completed, " in call(project, "start", "flow.md", "--id", "completed").err
    (disk / "room").write_bytes(bytes(65_536))


def test_a_change_to_a_read_only_store_is_refused_with_the_cause(project, disk):
    make_read_only(disk)
    for words in (
        ("delete", "completed"),
        ("cancel", "waiting"),
        ("answer", "waiting", '{"approved": true}'),
    ):
        refused = call(project, *words)
        assert (refused.code, "read-only" in refused.err.lower()) == (1, True), refused.err


def test_a_change_on_a_full_disk_is_refused_with_the_cause(project, disk):
    use_up_blocks(disk, leaving=10_240)
    refused = project.cli("resume", "waiting")
    assert (refused.code, "disk is full; make room" in refused.err) == (1, True), refused.err


def test_an_export_to_a_full_disk_names_the_cause_and_leaves_nothing(project, disk):
    (disk / "out").mkdir()
    use_up_blocks(disk)
    for name, output in (("export", "a.xmd"), ("report", "a.html")):
        refused = call(project, name, "completed", "-o", disk / "out" / output)
        assert refused.code == 1
        assert "disk is full" in refused.err or "No space" in refused.err
    assert list((disk / "out").iterdir()) == []
