"""Random workflows of every form, which may call each other.

A command's script says what it is to the world: `write`, `safe` or `probe`, a name, and its marks.
"""

import json

from simulation import graphs, runbooks, workfiles

FORMS = "runbook", "graph", "matrix", "workfile"


class Author:
    def __init__(self, chance):
        self.chance = chance
        self.files = {}
        self.redone = {}
        """By the ID of a step that recovers, the IDs of the steps that it takes back."""
        self._names = 0
        self._room = chance.choice([6, 10, 10, 16, 30])

    def name(self, letter):
        self._names += 1
        return f"{letter}{self._names}"

    def nests(self, share):
        """Most workflows are small, since those are quick and their failures are easy to read."""
        return self._names < self._room and self.maybe(share)

    def maybe(self, share):
        return self.chance.random() < share

    def script(self, kind, marks):
        return " ".join([kind, self.name("c"), *sorted(marks)])

    def workflow(self, form, depth=0, marks=frozenset()):
        """Returns the name of its file."""
        write = {
            "runbook": runbooks.runbook,
            "graph": graphs.graph,
            "matrix": graphs.matrix,
            "workfile": workfiles.workfile,
        }[form]
        source = write(self, depth, marks)
        name = self.name(form) + (".md" if form == "runbook" else ".json")
        if form == "runbook" and self._names % 2:
            source = "---\nworkflow: {shell: session}\n---\n" + source
        self.files[name] = source if form == "runbook" else json.dumps(source, indent=1)
        return name

    def callee(self, depth, marks):
        return self.workflow(self.chance.choice(["runbook", "graph", "workfile"]), depth + 1, marks)
