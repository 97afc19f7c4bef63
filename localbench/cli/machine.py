"""The commands about this machine: doctor and cache."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from localbench import wording
from localbench.cli.options import options

if TYPE_CHECKING:
    from localbench.commands.cache import Entry


@click.command(short_help="Show the hardware and the usable engines.")
@click.option(
    "--test",
    is_flag=True,
    help="Test each installed engine on a tiny network, offline. Exits with 1 on a fault.",
)
@options("config", "as_json")
def doctor(*, test: bool, config: Path | None, as_json: bool) -> None:
    """Show the hardware, the engines that work here, and how to get the missing ones.

    \b
    Example:
      localbench doctor
      localbench doctor --test
    """
    if test:
        _self_test(as_json=as_json)
    from rich.table import Table
    from rich.text import Text

    from localbench.cli.output import print_json, stdout_console
    from localbench.commands.doctor import doctor
    from localbench.report.tables import printable

    findings = doctor(config)
    if as_json:
        print_json({"findings": [asdict(finding) for finding in findings]})
        return
    table = Table.grid(padding=(0, 2))
    for finding in findings:
        detail = wording.lines(
            [finding.detail, *[f"To fix: {finding.remedy}"] * bool(finding.remedy)]
        )
        mark = Text("ok", "green") if finding.ok else Text("no", "red")
        table.add_row(mark, Text(printable(finding.topic), "bold"), Text(printable(detail)))
    stdout_console().print(table)


def _self_test(*, as_json: bool) -> NoReturn:
    from localbench import records
    from localbench.cli.output import print_json, print_lines, with_progress
    from localbench.commands.doctor import self_test
    from localbench.report.doctor import lines

    result = with_progress(self_test)
    if as_json:
        print_json(records.as_json(result))
    else:
        print_lines(lines(result))
    raise SystemExit(0 if result.passed else 1)


@click.group(invoke_without_command=True, short_help="List or clear what localbench has cached.")
@click.pass_context
def cache(context: click.Context) -> None:
    """List or clear what localbench has cached. Results and the Hub's downloads are not touched.

    \b
    Example:
      localbench cache clear gguf
    """
    if not context.invoked_subcommand:
        context.invoke(list_, as_json=False)


@cache.command("list", short_help="List it, with sizes.")
@options("as_json")
def list_(*, as_json: bool) -> None:
    """List what localbench has cached, with sizes.

    \b
    Example:
      localbench cache list
    """
    from localbench.commands.cache import entries

    _print(entries(), "{size} in {folder}", as_json=as_json)


@cache.command(short_help="Remove it, or a part of it.")
@click.argument("words", nargs=-1, metavar="[KIND|NAME]...")
@click.option("--dry-run", is_flag=True, help="Print what would be removed, and stop.")
@options("as_json")
def clear(*, words: Sequence[str], dry_run: bool, as_json: bool) -> None:
    """Remove all that is cached, some kinds of it, or the GGUF files of a model or a level.

    \b
    Example:
      localbench cache clear divergence Q2_K
    """
    from localbench.commands import cache

    chosen = cache.choose(words)
    if not dry_run:
        cache.clear(chosen)
    verb = "Would remove" if dry_run else "Removed"
    _print(chosen, verb + " {size} from {folder}", as_json=as_json)


def _print(entries: Sequence["Entry"], title: str, *, as_json: bool) -> None:
    from localbench.cli.output import print_json, print_sections
    from localbench.files import cache_folder, without_home
    from localbench.report.tables import Section, Table

    folder, size = without_home(cache_folder()), sum(entry.size for entry in entries)
    if as_json:
        listed = [
            {
                "kind": x.kind,
                "description": x.description,
                "bytes": x.size,
                "paths": list(map(str, x.paths)),
            }
            for x in entries
        ]
        return print_json({"folder": str(cache_folder()), "bytes": size, "entries": listed})
    rows = [(x.description, x.kind, wording.size(x.size)) for x in entries]
    tables = [Table(("What", "Kind", "Size"), rows)] if rows else []
    print_sections([Section(title.format(size=wording.size(size), folder=folder), tables, [])])
