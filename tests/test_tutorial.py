"""The tutorial, typed as it is written."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from support.project import REPOSITORY, until

SECTIONS = (REPOSITORY / "docs/tutorial.md").read_text().split("\n## ")[1:]


@pytest.mark.sampled(every=4)
@pytest.mark.parametrize("section", SECTIONS, ids=lambda each: each.partition("\n")[0])
def test_each_line_ends_and_prints_as_its_comment_says(project, section):
    name, _, content = re.search(
        r"Save this as `(.+?)`.*?\n(`{3,})\w+\n(.*?\n)\2\n\n", section, re.S
    ).groups()
    project.write(name, content)
    env = project.env | {"PATH": f"{Path(sys.executable).parent}:{project.env['PATH']}"}
    for line in re.search(r"```sh\n(.*?)```", section, re.S)[1].splitlines():
        if line.startswith("perdure resume pay"):
            until(lambda: not project.status("pay").survivors)
        command = ["bash", "-c", f"{line}\nexit $?"]
        done = subprocess.run(
            command, cwd=project.dir, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        code, printed = re.search(r"# exit (\d+)", line), re.search("# prints (.*)", line)
        assert done.returncode == int(code[1] if code else 0), (line, done.stderr)
        assert not printed or done.stdout == f"{printed[1]}\n"
