"""Options that several commands share. Each can also be set by a LOCALBENCH_ variable."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

POSITIVE = click.IntRange(min=1)


def option(flag: str, *names: str, **settings: Any) -> Callable[[Command], Command]:
    variable = "LOCALBENCH_" + flag.removeprefix("--").replace("-", "_").upper()
    return click.option(flag, *names, envvar=variable, **settings)


def _split_commas(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> list[str]:
    return [part for value in values for part in value.split(",") if part.strip()]


judge_mode = option(
    "--judge-mode",
    type=click.Choice(["explain", "direct"]),
    help="explain: the judge writes its reasons, then a rating. direct: the grade is read from "
    "its probabilities.",
)
limit = option(
    "--limit", type=POSITIVE, metavar="N", help="N questions, spread evenly over the categories."
)
categories = option(
    "--category",
    "categories",
    multiple=True,
    metavar="NAME",
    callback=_split_commas,
    help="Only these categories; repeat the option, or use commas.",
)
config = option(
    "--config",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Named models and defaults.  [default: ./models.yaml]",
)
results = option(
    "--results",
    type=click.Path(path_type=Path),
    default="localbench-results",
    show_default=True,
    metavar="DIR",
    help="Where results are stored.",
)
output_format = option(
    "--format",
    "output_format",
    type=click.Choice(["table", "json", "csv", "markdown"]),
    default="table",
    show_default=True,
    help="How to print the results.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
assignments = option(
    "--set", "assignments", multiple=True, metavar="KEY=VALUE", help="An option of the models."
)
judge_assignments = option(
    "--judge-set",
    "judge_assignments",
    multiple=True,
    metavar="KEY=VALUE",
    help="An option of the judge.",
)
trust_remote_code = click.option(
    "--trust-remote-code", is_flag=True, help="Let models run the code that they bring."
)
rerun = click.option("--rerun", is_flag=True, help="Answer and judge again, whatever is stored.")
