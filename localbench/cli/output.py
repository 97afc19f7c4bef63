"""Writing results to stdout."""

import json
from collections.abc import Sequence

import click
from rich.console import Console

from localbench.analysis.scores import Result
from localbench.report import formats, terminal

_WIDTH_IN_A_FILE = 120


def stdout_console() -> Console:
    console = Console(highlight=False)
    return console if console.is_terminal else Console(highlight=False, width=_WIDTH_IN_A_FILE)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def print_results(results: Sequence[Result], output_format: str, **more_json: object) -> None:
    if output_format == "json":
        print_json(formats.as_json(results) | more_json)
    elif output_format == "csv":
        click.echo(formats.as_csv(results), nl=False)
    elif output_format == "markdown":
        click.echo(formats.as_markdown(results), nl=False)
    else:
        console = stdout_console()
        for part in terminal.render(results, console.width):
            console.print(part)
