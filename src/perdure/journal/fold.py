"""All that is folded from a journal for its readers, in one pass that goes on as the journal grows."""

from collections.abc import Iterable

from perdure.engine import notes
from perdure.journal import records
from perdure.journal.excerpt import OutputExcerpt
from perdure.journal.graph_nodes import GraphNotes
from perdure.journal.item_labels import ItemLabels
from perdure.journal.output import Transcript
from perdure.journal.records import Record
from perdure.journal.state import Progress
from perdure.journal.steps import StepTree


class Fold:
    """The state of a run and of its steps."""

    def __init__(self) -> None:
        self.progress = Progress()
        self.steps = StepTree()
        self.labels = ItemLabels()

    @property
    def sequence(self) -> int:
        """The sequence number of the last record that it has had."""
        return self.progress.last.sequence if self.progress.last else 0

    def extend(self, journal: Iterable[Record]) -> None:
        for record in journal:
            self.add(record)

    def add(self, record: Record) -> None:
        self.progress.add(record)
        self.steps.add(record)
        if type(record) is records.ItemsNamed:
            self.labels.add(record)


class DetailedFold(Fold):
    """Also has what the page, the report and the manifest show beside the steps."""

    def __init__(self) -> None:
        super().__init__()
        self.graph = GraphNotes()
        self.transcript = Transcript()
        self.output = OutputExcerpt()
        self.imports: list[int] = []
        """The sequence numbers of the records that hold a document, the root's first."""
        self.decisions: list[int] = []
        """The sequence numbers of the answers, and of the other records that name who decided."""
        self.questions: dict[str, int] = {}
        """By the ID of each wait, the sequence number of its request."""
        self.writers: dict[str, str] = {}
        """By the path of a Workspace file, the step that last changed it."""
        self.last_change = 0
        """The sequence number of the last record that changed a file."""
        self.last_activity: str | None = None
        """The time of the last record, not counting the run's close and its reductions."""

    def add(self, record: Record) -> None:
        super().add(record)
        self.graph.add(record)
        for entry in self.transcript.entries(record):
            self.output.add(entry)
        if record.at and not isinstance(record, records.RunClosed | records.Reduced):
            self.last_activity = record.at
        if isinstance(record, records.WithResult):
            for change in record.changes:
                self.writers[change.path], self.last_change = record.step.path, record.sequence
        if isinstance(record, records.Answer) or getattr(record, "by", None):
            self.decisions.append(record.sequence)
        elif isinstance(record, records.Question):
            self.questions[record.name] = record.sequence
        elif isinstance(record, records.Imported) or records.is_note(record, notes.ComponentImported):
            self.imports.append(record.sequence)
