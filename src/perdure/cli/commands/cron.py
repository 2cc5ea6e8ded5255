"""`cron`: prints the instants that a schedule names."""

import itertools
from datetime import UTC, datetime

import click

from perdure.cli.output.console import console
from perdure.errors import WorkflowRequestError


@click.command()
@click.argument("expression")
@click.option("--timezone", metavar="ZONE", default="UTC", help="Whose clocks it means. UTC by default.")
@click.option("--after", metavar="TIME", help="Such as 2026-03-01T09:30:00Z. Now by default.")
@click.option("--count", metavar="N", type=click.IntRange(1, 2**31 - 1), default=5, help="5 by default.")
def cron(expression: str, timezone: str, after: str | None, count: int) -> None:
    """Print the next instants that a schedule's cron expression names, in UTC.

    \b
    Example:
      perdure cron '30 2 * * 1-5' --timezone Europe/Berlin --count 3
    """
    from perdure.definition import times
    from perdure.languages.common import zones
    from perdure.languages.common.cron import CronError, parse

    if (zone := zones.find(timezone)) is None:
        raise click.BadParameter(zones.unknown(timezone), param_hint="--timezone")
    if (start := datetime.now(UTC) if after is None else times.timestamp(after)) is None:
        raise click.BadParameter(f"it is {times.TIMESTAMP_FORM}", param_hint="--after")
    try:
        instants = parse(expression).instants(zone, start)
    except CronError as error:
        raise click.BadParameter(str(error), param_hint="EXPRESSION") from None
    if (first := next(instants, None)) is None:
        raise WorkflowRequestError(f"{expression} names no instant after {times.text_of(start)}")
    for instant in itertools.chain([first], itertools.islice(instants, count - 1)):
        console.out(times.text_of(instant))
