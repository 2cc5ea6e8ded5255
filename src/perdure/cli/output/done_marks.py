"""The line with which a resumed run marks a step that is already done."""

from perdure.cli.output.console import counted
from perdure.cli.output.step_words import DONE, columns, fitted_title, took
from perdure.execution.done_steps import DoneStep
from perdure.journal.step_titles import title


def mark(done: DoneStep) -> str:
    path = done.closing.step.untried
    if done.others:
        return f"{DONE} already done: {counted(done.others + 1, 'more step')}, up to {path}"
    time = took(done.opening, done.closing)
    line = f"{DONE} already done: {path}" + (f" ({time})" if time else "")
    room = (columns(2) or 80) - len(line) - 3
    what = title(done.opening or done.closing)
    return f"{line}  {fitted_title(what, room)}" if what and room > 10 else line
