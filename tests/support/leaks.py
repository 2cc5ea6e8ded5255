"""Looks for a secret in everything that a run has left or can be asked for."""


def assert_nowhere(project, *texts, shown="", run="r"):
    """Neither in a file of the store or of the temporary folder, nor in a report or an export."""
    (out := project.root / "out").mkdir(exist_ok=True)
    for words in (["status"], ["status", "--steps", "--json"], ["history", "--json"], ["logs"], ["evidence"]):
        result = project.cli(words[0], run, *words[1:])
        shown += result.out + result.err
    for words in (["export", "--output", f"{out}/{run}.xmd"], ["report", "--output", f"{out}/{run}.html"]):
        (out / words[2]).unlink(missing_ok=True)
        assert project.cli(words[0], run, *words[1:]).code == 0
    for text in texts:
        assert text not in shown
        assert files_holding(text, project.store.root, out, project.root / "tmp") == []


def files_holding(text, *folders):
    paths = (path for folder in folders for path in folder.rglob("*"))
    return [
        path for path in paths if text in path.name or (path.is_file() and text.encode() in path.read_bytes())
    ]
