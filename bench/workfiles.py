"""The cost of long loops and of concurrent calls in Workfiles."""

import asyncio
import os
import threading
from pathlib import Path

from measuring import PERDURE, Row, measure

DELAY = 0.1


def loop(count: int, step: str, concurrency: int = 1) -> tuple[float, float]:
    """Returns the least seconds and megabytes of three runs."""
    passes = f"{{in: '{{{{ {count} | range }}}}', as: n, concurrency: {concurrency}, steps: [{step}]}}"
    Path("bench.yaml").write_text(f"steps: [{{id: all, for_each: {passes}}}]\n")
    seconds, peak = map(min, zip(*(measure([PERDURE, "start", "bench.yaml"]) for _ in range(3)), strict=True))
    return seconds, peak


def for_each() -> list[Row]:
    one, half, whole = (loop(count, "{id: a, set: '{{ n * 2 }}'}") for count in (1, 50_000, 100_000))
    rows = []
    for index, (unit, name) in enumerate([("s", "time"), ("MB", "memory")]):
        ratio = (whole[index] - one[index]) / (half[index] - one[index])
        figure = f"{ratio:.2f}x ({whole[index]:.1f} {unit} in all)"
        rows.append(Row(f"for_each: {name} of 100,000 over 50,000", figure, "at most 2.4x", ratio <= 2.4))
    return rows


def concurrent_calls() -> list[Row]:
    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await reader.readuntil(b"\r\n\r\n")
        await asyncio.sleep(DELAY)
        writer.write(b"HTTP/1.1 204 No Content\r\n\r\n")
        writer.close()

    events = asyncio.new_event_loop()
    server = events.run_until_complete(asyncio.start_server(answer, "127.0.0.1", backlog=1024))
    threading.Thread(target=events.run_forever, daemon=True).start()
    os.environ["no_proxy"] = "127.0.0.1"
    url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/"
    one, many = (
        loop(count, f"{{id: a, action: http.request, with: {{url: '{url}'}}}}", 100)[0] for count in (1, 100)
    )
    figure = f"{many / one:.2f}x ({many:.2f} s against {one:.2f} s)"
    return [Row("100 concurrent 100 ms calls over one", figure, "at most 1.5x", many <= 1.5 * one)]
