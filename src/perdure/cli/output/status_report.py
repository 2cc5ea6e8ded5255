"""What `--json` prints once a run has stopped, in the forms that have no report of their own."""

import contextlib
import json
from collections.abc import Iterator

from perdure.cli.host import Foreground
from perdure.cli.output.console import console
from perdure.definition.canonical_json import JsonObject
from perdure.definition.json_stream import StreamedObject, one_line


class StatusReporter:
    """Keeps standard output for one object: the run's `status --json`, with its `outputs` if it has any."""

    prints = True

    @contextlib.contextmanager
    def watching(self, host: Foreground) -> Iterator[None]:
        def at_stop(run_id: str) -> None:
            host.summarise(run_id)
            console.write_all(one_line(StreamedObject(status_with_outputs(host, run_id).items())))

        host.yields_stdout, host.at_stop = True, at_stop
        yield


def status_with_outputs(host: Foreground, run_id: str) -> JsonObject:
    with host.client.inspect(run_id) as inspection:
        status, outputs = inspection.status_json(), inspection.overview().outputs
    if host.outputs and host.reveals:
        return status | {"outputs": host.outputs.value}
    if outputs and outputs.value is not None:
        return status | {"outputs": json.loads(outputs.value)}
    return status
