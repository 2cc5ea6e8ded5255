"""A worker sends back the log of a captured stream only if the runner has asked for it."""

import pytest

from perdure.connectors.context import StepPaths
from perdure.definition import printed
from perdure.engine.requests import StepId
from perdure.remote import messages
from support.local_worker import report_of


@pytest.mark.parametrize(("logs_captures", "expected"), [(True, b"caf\xe9\n"), (False, b"")])
def test_output_that_is_no_value_comes_back_as_a_log(project, logs_captures, expected):
    arguments = {
        "command": ["bash", "-c", r"printf 'caf\xe9\n'"],
        "streams": {"stdout": "capture", "stderr": "capture"},
        "directory": ".",
    }
    order = messages.Order(
        run_id="r",
        step=StepId("say"),
        key="k",
        type="exec",
        effect="write",
        arguments=arguments,
        captured=("stdout", "stderr"),
        place=StepPaths(".", {}, {"workdir": ".", "inputs": {}, "artifacts": {}}),
        logs_captures=logs_captures,
    )
    result = report_of(project, order)["outcome"]["value"]
    assert result["stdout"] == ""
    assert printed.log_of(result, "stdout")[0] == expected
