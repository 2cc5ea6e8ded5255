"""Writes the store of unfinished runs whose sources are refused today. Run it in tests/, naming the release:

python -m stored.mistakes.write_sample PATH/TO/perdure stored/mistakes/semantics-1.tar.xz
"""

import sys
import tarfile
import tempfile
from pathlib import Path

from support.project import Project, fence

MISTAKES = (
    fence("export pw=secret")
    + fence('echo "pw=$pw {prop.version} {props.version.major}" >> ledger', "bash timeout=999 exec")
    + '<Sleep for="30" /><Sleep for={10 * 3} /><Let as="wipe" value={false} />\n'
    + f'<If condition="{{wipe}}">\n{fence("echo wiped >> ledger")}</If>\n'
    + "<If condition={false}><Nope /></If>\n"
    + '<Let as="o" value={{}} />{o.missing} [{props.vv}]\n'
)
HEAD = '---\nprops: {version: {type: string, default: "1.2"}}\n---\n'
FILES = {
    "runbook.md": HEAD
    + fence("exit 3", 'bash exec as="leader"')
    + fence("let total = 0; total += 5;", "js eval")
    + "<If condition={total === 0}><Approve>Go on?</Approve></If>\n"
    + MISTAKES,
    "target.md": "# Ops\n\n## Check\n\n<Approve>Go on?</Approve>\n\n##\u00a0Wipe\n\n"
    + fence("echo wiped >> ledger"),
    "caller.md": '<Approve>Go on?</Approve>\n<Call path="child.md" /><Call path="flow.yaml" />\n'
    + '<Call path="graph.yaml" />\n',
    "child.md": HEAD + MISTAKES,
    "flow.yaml": """
        inputs: {n: {type: int, default: 1}}
        steps:
          - {id: a, action: shell.run, with: {script: "pw=secret"}}
          - {id: b, action: shell.run, with: {script: "echo pw=$pw {{ inputs.n }} >> ledger"}}
          - {id: c, set: "{{ inputs.n == '1' }}"}
    """,
    "graph.yaml": """
        workflow: {id: g}
        nodes:
          - {id: a, provider: shell.run, parameters: {script: "pw=secret"}, timout: 1s}
          - {id: b, provider: shell.run, needs: [a], parameters: {script: "echo pw=$pw$IN_X >> ledger"}}
    """,
}
RUNS = {"runbook": "runbook.md", "target": "target.md#Check", "caller": "caller.md"}


def write(program, destination):
    with tempfile.TemporaryDirectory() as folder, Project(Path(folder)) as project:
        for name, content in FILES.items():
            project.write(name, content)
        for name, reference in RUNS.items():
            result = project.cli("start", reference, "--id", name, launcher=[program])
            assert result.code == 2, result.err
        with tarfile.open(destination, "w:xz") as archive:
            for path in sorted(project.store.root.rglob("*.sqlite*")):
                archive.add(path, path.relative_to(project.root))


if __name__ == "__main__":
    write(*sys.argv[1:])
