"""Writes the store of runs that have passed a gate or wait at one. Run it in tests/, naming the release:

python -m stored.gates.write_sample PATH/TO/perdure stored/gates/semantics-1.tar.xz
"""

import sys
import tarfile
import tempfile
from pathlib import Path

from support.project import Project, fence

GATE = "<Approve>Go on?</Approve>\n"
HEAD = "---\nprops: {target: {type: string, default: staging}}\n---\n"
RUNS = {
    "approved": HEAD + GATE + fence("test -e fixed && echo {props.target} >> ledger"),
    "guarded": f"<Try>\n{GATE}<Finally>\n{fence('echo unlock >> ledger')}</Finally>\n</Try>\n",
    "caught": f"<Try><Try>\n{fence('exit 3')}<Catch>\n{fence('exit 4')}</Catch></Try>\n"
    f'<Catch as="error">\n{fence("echo {error.message} > seen")}{GATE}'
    f"{fence('echo {error.message} >> ledger')}</Catch></Try>\n",
}


def write(program, destination):
    with tempfile.TemporaryDirectory() as folder, Project(Path(folder)) as project:
        for name, source in RUNS.items():
            project.write("flow.md", source)
            result = project.cli("start", "flow.md", "--id", name, launcher=[program])
            assert result.code == 2, result.err
        project.cli("answer", "approved", '{"approved": true}', launcher=[program])
        assert project.cli("resume", "approved", launcher=[program]).code == 1
        with tarfile.open(destination, "w:xz") as archive:
            for path in sorted(project.store.root.rglob("*.sqlite*")):
                archive.add(path, path.relative_to(project.root))


if __name__ == "__main__":
    write(*sys.argv[1:])
