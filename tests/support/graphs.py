"""Graphs for tests, and packages that are installed for one test alone."""

import json
from pathlib import Path

import jsonschema_rs
import yaml

from perdure.builds.verification import manifest_schema
from support import processes
from support.project import REPOSITORY

_PUBLISHED_SCHEMAS = REPOSITORY.parent / "shared" / "data" / "schemas"


def shell(id, script, **more):
    return {"id": id, "provider": "shell.run", "parameters": {"script": script}} | more


def graph(*nodes, workflow=None, **more):
    spec = {"workflow": {"id": "g"} | (workflow or {})} | more | {"nodes": list(nodes)}
    return yaml.safe_dump(spec, sort_keys=False).encode()


def install(project, module, source, group, **entry_points):
    """Makes a package that only this project's commands see. Returns its folder."""
    site = project.root / "site"
    (info := site / f"{module}-1.0.dist-info").mkdir(parents=True, exist_ok=True)
    (site / f"{module}.py").write_text(source.read_text() if isinstance(source, Path) else source)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {module}\nVersion: 1.0\n")
    listed = "".join(f"{name} = {module}:{target}\n" for name, target in entry_points.items())
    (info / "entry_points.txt").write_text(f"[{group}]\n{listed}")
    project.env |= {"PYTHONPATH": str(site), "PYTHONDONTWRITEBYTECODE": "1"}
    return site


def install_lab(project):
    source = Path(__file__).with_name("lab_provider.py")
    site = install(project, "lab_provider", source, "freshforge.providers", lab="Lab")
    processes.plain_folders.add(str(site))
    return site


def tree(folder):
    return {str(path): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def checked(manifest):
    """Against our schema, and against Renderflow's own where that is at hand."""
    jsonschema_rs.validate(manifest_schema(), manifest)
    against_published("renderflow-run-v1", manifest)
    return manifest


def against_published(name, value):
    if (path := _PUBLISHED_SCHEMAS / f"{name}.schema.json").exists():
        jsonschema_rs.validate(json.loads(path.read_text()), value)


def build(project, *words, code=0, file="b.yaml", **options):
    """Returns the manifest."""
    result = project.cli("build", file, "--json", *words, **options)
    assert result.code == code, result.err
    return checked(json.loads(result.out))


def states(manifest):
    steps = (each for each in manifest["steps"] if not each["step_id"].startswith("publication."))
    return {each["step_id"]: each["state"] for each in steps}


def artifact(manifest, role):
    (found,) = (each for each in manifest["artifact_manifest"]["artifacts"] if each["role"] == role)
    return found


def codes(told):
    return [each["code"] for each in told["diagnostics"]]
