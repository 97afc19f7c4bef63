from dataclasses import asdict
from typing import Any

import click

from localbench.cli import options
from localbench.cli.options import POSITIVE, option


@click.command(short_help="Answer, judge and score; only what is not stored yet.")
@click.argument("models", nargs=-1, metavar="[MODEL]...")
@option(
    "--suite",
    metavar="NAME|PATH",
    help="core, mt-bench, mt-bench-corrected, a file or a folder.  [default: core]",
)
@option("--judge", metavar="SPEC|none", help="The judge.  [default: the best local one that fits]")
@options.judge_mode
@click.option("--pairwise", is_flag=True, help="Compare the models in pairs, all against all.")
@option("--baseline", metavar="MODEL", help="Compare each model with this one, in pairs.")
@options.limit
@options.categories
@option("--max-tokens", type=POSITIVE, metavar="N", help="Longest answer.  [default: 1024]")
@option("--samples", type=POSITIVE, default=1, metavar="N", help="Answers to each question.")
@option("--seed", type=click.IntRange(0, 2**31), default=0, metavar="N", help="The first seed.")
@option("--parallel", type=POSITIVE, metavar="N", help="Requests at a time.")
@options.assignments
@options.judge_assignments
@option(
    "--max-judge-calls",
    type=click.IntRange(min=0),
    metavar="N",
    help="Call the judge at most N times in this run.",
)
@options.trust_remote_code
@options.rerun
@click.option("--dry-run", is_flag=True, help="Print the downloads, calls and tokens, and stop.")
@options.config
@options.results
@options.output_format
@options.as_json
def run(
    *,
    assignments: tuple[str, ...],
    judge_assignments: tuple[str, ...],
    max_tokens: int | None,
    parallel: int | None,
    dry_run: bool,
    output_format: str,
    as_json: bool,
    **settings: Any,
) -> None:
    """Have each MODEL answer a suite, have a judge grade it, and print the scores.

    MODEL is a Hub id, a folder or a LoRA adapter (with :Q4_K_M for a level of llama.cpp), a GGUF
    file, ollama:NAME, openai:NAME, openai:NAME@URL, an entry of models.yaml or the name of
    imported answers. With none, all the entries run. Running again continues where a run stopped.

    \b
    Examples:
      localbench run HuggingFaceTB/SmolLM2-135M-Instruct --limit 8
      localbench run ./model-Q4_K_M.gguf --judge ollama:qwen3:14b
      localbench run ./checkpoint --suite mt-bench --judge openai:gpt-4-0613
    """
    from localbench.cli.output import conclude, print_json
    from localbench.cli.plan import describe
    from localbench.cli.progress import Reporter
    from localbench.models.config import parse_assignments
    from localbench.workflows import run as workflow
    from localbench.workflows.settings import Settings

    output_format = "json" if as_json else output_format
    shared = {"parallel": parallel} if parallel else {}
    limit = {"max_tokens": max_tokens} if max_tokens else {}
    asked = Settings(
        model_options=parse_assignments(assignments, "--set") | shared | limit,
        judge_options=shared | parse_assignments(judge_assignments, "--judge-set"),
        **settings,
    )
    if dry_run:
        with Reporter() as reporter:
            plan = workflow.dry_run(asked, reporter)
        if output_format == "json":
            print_json(asdict(plan))
        else:
            click.echo("\n".join(describe(plan)))
        return

    with Reporter() as reporter:
        outcome = workflow.run(
            asked, reporter, lambda plan: reporter.say("\n".join(describe(plan)))
        )
    conclude(outcome, reporter, output_format)
