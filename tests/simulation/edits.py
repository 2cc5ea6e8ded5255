"""Small random changes to a workflow's files, for a successor to go on under."""

import json
import re


def edit(chance, folder, names, entry):
    """Returns what it did."""
    if entry.startswith("workfile") and chance.random() < 0.5:
        document = json.loads((folder / entry).read_text())
        if steps := document.get("steps"):
            told = _restructure(chance, steps)
            (folder / entry).write_text(json.dumps(document, indent=1))
            return told
    texts = {name: (folder / name).read_text() for name in names}
    commands = [(name, each) for name in texts for each in re.finditer(r"(write|safe) c\d+", texts[name])]
    if not commands:
        return "nothing"
    name, command = chance.choice(commands)
    (folder / name).write_text(f"{texts[name][: command.end()]} edited{texts[name][command.end() :]}")
    return f"changed {command[0]}"


def _restructure(chance, steps):
    if (handling := [each for each in steps if "on_fail" in each]) and chance.random() < 0.6:
        del (step := chance.choice(handling))["on_fail"]
        return f"removed the on_fail of {step['id']}"
    steps.insert(at := chance.randint(0, len(steps)), {"id": f"new{len(steps)}", "wait": "1s"})
    return f"put in a wait at {at}"
