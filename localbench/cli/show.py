from typing import Any

import click

from localbench.cli import options
from localbench.cli.options import option


@click.command(short_help="Print stored results.")
@click.argument("models", nargs=-1, metavar="[MODEL]...")
@option("--suite", metavar="NAME|PATH", help="Only results on this suite.")
@option("--judge", metavar="SPEC|none", help="Only grades by this judge.")
@options.judge_mode
@option("--baseline", metavar="MODEL", help="Only pairwise results against this model.")
@options.limit
@options.categories
@options.results
@options.output_format
@options.as_json
def show(*, output_format: str, as_json: bool, **settings: Any) -> None:
    """Print the stored results of each MODEL, or of all. Loads no model.

    Results from different suites, judges or settings get tables of their own.

    \b
    Example:
      localbench show --suite core --format markdown
    """
    from localbench.cli.output import print_results
    from localbench.workflows import show as workflow
    from localbench.workflows.settings import Settings

    shown = workflow.show(Settings(**settings))
    print_results(shown.results, shown.contests, "json" if as_json else output_format)
