"""Builds whose nodes note in a ledger that they have run."""

from support.graphs import build, graph, shell, states


def making(id, script='cat "$IN_X"', **more):
    return shell(id, f'echo {id} >> ledger; {{ {script}; }} > "$OUT_F"', artifacts={"f": f"{id}.txt"}, **more)


def write(project, *nodes, build=None, **more):
    """Each node's artifact is a target, unless `build` says otherwise."""
    targets = {each["id"]: f"{each['id']}.f" for each in nodes if each.get("artifacts")}
    project.write("b.yaml", graph(*nodes, build={"targets": targets} | (build or {}), **more))


def rebuilt(project, *words, **options):
    """The nodes that really ran."""
    (project.dir / "ledger").unlink(missing_ok=True)
    manifest = build(project, *words, **options)
    assert sorted(project.lines()) == sorted(
        step for step, state in states(manifest).items() if state != "reused"
    )
    return sorted(project.lines())
