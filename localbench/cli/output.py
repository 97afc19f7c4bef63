"""Writing results to stdout, and what came of the work to stderr."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import NoReturn

import click
from rich.console import Console

from localbench import wording
from localbench.analysis.pairwise import Contest
from localbench.analysis.scores import Result
from localbench.cli.progress import Reporter
from localbench.report import formats, terminal
from localbench.workflows.importing import Receipt
from localbench.workflows.run import Outcome

_WIDTH_IN_A_FILE = 120


def stdout_console() -> Console:
    console = Console(highlight=False)
    return console if console.is_terminal else Console(highlight=False, width=_WIDTH_IN_A_FILE)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def print_results(
    results: Sequence[Result], contests: Sequence[Contest], output_format: str, **more_json: object
) -> None:
    if output_format == "json":
        print_json(formats.as_json(results, contests) | more_json)
    elif output_format == "csv":
        click.echo(formats.as_csv(results, contests), nl=False)
    elif output_format == "markdown":
        click.echo(formats.as_markdown(results, contests), nl=False)
    else:
        console = stdout_console()
        for part in terminal.render(results, contests, console.width):
            console.print(part)


def conclude(outcome: Outcome, reporter: Reporter, output_format: str) -> NoReturn:
    if (usage := outcome.usage).calls:
        share = usage.cached_tokens / max(1, usage.prompt_tokens)
        cached = f" ({share:.0%} from its cache)" if share else ""
        reporter.say(
            f"The judge took {wording.count(usage.calls, 'call')}, with {usage.prompt_tokens:,} "
            f"tokens in{cached} and {usage.completion_tokens:,} out."
        )
    # A table of nothing would only push the error out of sight.
    if output_format != "table" or any(x.answered or x.failed for x in outcome.results):
        more = {"judge_usage": asdict(usage), "errors": list(map(str, outcome.errors))}
        print_results(outcome.results, outcome.contests, output_format, **more)
    for error in outcome.errors:
        reporter.say(f"Error: {error}", "red")
    raise SystemExit(outcome.exit_code)


def remarks(receipt: Receipt) -> Iterator[str]:
    for verb, listed in (("Left out", receipt.dropped), ("Kept", receipt.doubts)):
        for remark in listed:
            counted = wording.count(remark.count, remark.noun)
            yield f"{verb}, of {remark.subject}: {counted} ({remark.reason})."
