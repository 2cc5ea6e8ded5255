"""The wheel is whole: the release example runs from it alone, outside any repository."""

import shutil
import subprocess
import sys
import sysconfig
import zipfile

from support.project import REPOSITORY


def test_a_release_from_the_wheel(project):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", project.root]
    subprocess.run(build, cwd=REPOSITORY, check=True, capture_output=True)
    with zipfile.ZipFile(next(project.root.glob("*.whl"))) as wheel:
        wheel.extractall(project.root / "installed")
    # -S leaves out the path file through which the checkout is installed.
    project.env["PYTHONPATH"] = f"{project.root / 'installed'}:{sysconfig.get_path('platlib')}"
    launcher = [sys.executable, "-S", "-m", "perdure"]
    shutil.copytree(REPOSITORY / "examples/release", project.dir, dirs_exist_ok=True)

    started = project.cli("start", "prepare-release.md", "--id=r", "--props-version=1.4.0", launcher=launcher)
    assert (started.code, project.lines("registry/index.txt")) == (2, [])
    (project.dir / "prepare-release.md").unlink()
    for words in (["answer", "r", '{"approved": true}'], ["resume", "r"], ["resume", "r"]):
        assert project.cli(*words, launcher=launcher).code == 0
    assert project.lines("registry/index.txt") == ["greeter 1.4.0"]
