import json

from perdure.store.workspace import trees
from support.project import fence


def retained(project):
    """The files of the current root, with the changes that later events carry."""
    run = project.status()
    ((manifest,),) = project.sql("SELECT manifest FROM workspace_roots WHERE root_id = ?", run.root)
    tree = {entry["path"]: trees.Entry(**entry) for entry in json.loads(manifest)["entries"]}
    trees.apply(tree, run.progress.changes)
    return {path: entry.manifest for path, entry in tree.items() if entry.kind == "file"}


def test_roots_and_manifests_have_their_known_answers(project):
    project.start('<File path="a">shared between both roots\n</File><File path="d/empty"></File>')
    first = project.sql("SELECT workspace_root_id FROM journal_events")[0]
    assert first == ("41fb0579b42ad63c0137033d5006fe5411295e9c2b08081aec90dc6fdda4bb30",)
    assert retained(project) == {
        "/a": "d49d69667ddcc3cde426731143c3dd6f77415347f992c3296e54fd08435c5925",
        "/d/empty": "e992d437058c0c5cdd5933815b464a572d10d16450d26e038bff29658f95620a",
    }


def test_many_writes_across_resumes_are_all_retained_in_few_roots(project):
    writes = '<Each in={[...Array(50).keys()]} let="n"><File path={`${d}/${n}`}>{n}</File></Each>'
    project.start(f'<Each in={{["a", "b"]}} let="d">{writes}<Approve>?</Approve></Each>')
    project.approve()
    assert len(retained(project)) == 100
    assert project.sql("SELECT count(*) FROM workspace_roots")[0][0] < 10


def test_a_path_may_change_its_kind(project):
    write = '<File path="{}">{}</File>\n'.format
    project.start(
        write("a", 1)
        + fence("rm a")
        + write("a/b", 2)
        + write("c/d", 3)
        + fence("rm -r c")
        + write("c", "x" * 600_000)
    )
    assert sorted(retained(project)) == ["/a/b", "/c"]
