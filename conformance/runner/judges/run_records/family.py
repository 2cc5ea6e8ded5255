"""How a case's runs are related."""

from conformance.runner.canonical import Record
from conformance.runner.comparing import require


def lineage(runs: Record, alias: str) -> list[str]:
    """From its root down to the run itself."""
    line = [alias]
    while parent := runs[line[0]].get("parent"):
        require(parent["run"] not in line, f"run {alias} has no root")
        line.insert(0, parent["run"])
    return line


def root_of(runs: Record, alias: str) -> str:
    return lineage(runs, alias)[0]


def path_from_root(runs: Record, alias: str, path: str) -> str:
    return ".".join([*(runs[each]["parent"]["path"] for each in lineage(runs, alias)[1:]), path])
