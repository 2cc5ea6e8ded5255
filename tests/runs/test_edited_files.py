"""A run executes its own copy of its source, and says so once the files on disk differ."""

from support.project import fence

DIFFERS = "on disk differs from the run's own copy"


def test_status_and_retry_say_that_the_file_differs_and_how_to_use_it(project):
    project.write("ops/my flow.md", fence("exit 1"))
    assert DIFFERS not in project.cli("start", "ops/my flow.md", "--id", "r").err
    project.write("ops/my flow.md", fence("echo fixed >> ledger"))
    assert "perdure retry r 'ops/my flow.md'" in project.cli("status", "r").out
    assert project.cli("status", "r", "--json").json()["editedFiles"] == ["my flow.md"]
    assert "perdure retry r 'ops/my flow.md'" in project.cli("resume", "r").err
    retried = project.cli("retry", "r", "--id", "s")
    assert (retried.code, DIFFERS in retried.err) == (1, True)
    assert "perdure retry s 'ops/my flow.md'" in retried.err
    used = project.cli("retry", "s", "ops/my flow.md")
    assert (used.code, DIFFERS in used.err, project.lines()) == (0, False, ["fixed"])


def test_resume_names_an_edited_component_and_keeps_the_target(project):
    head = "---\nworkflow: {components: {Part: parts/Part.md}}\n---\n"
    project.write("parts/Part.md", fence("echo old >> ledger"))
    project.write("flow.md", head + "# Title\n\n## Ship\n\n<Approve>Go?</Approve>\n\n<Part />\n")
    project.cli("start", "flow.md#Ship", "--id", "r")
    project.write("parts/Part.md", fence("echo new >> ledger"))
    project.answer({"approved": True})
    resumed = project.cli("resume", "r")
    assert (resumed.code, f"parts/Part.md {DIFFERS}" in resumed.err, project.lines()) == (0, True, ["old"])
    assert "perdure replay r 'flow.md#Ship' --continue" in resumed.err
    assert DIFFERS not in project.cli("status", "r").out


def test_a_file_that_is_gone_or_is_no_longer_a_file_is_no_edit(project):
    project.start(fence("exit 1"))
    (project.dir / "flow.md").unlink()
    assert project.status().edits is None
    (project.dir / "flow.md").mkdir()
    assert project.status().edits is None
