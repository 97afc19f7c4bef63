import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
WORKFLOW = ROOT / "examples/github-workflow.yml"


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_the_workflow_passes_actionlint():
    subprocess.run(["actionlint", WORKFLOW], check=True)


def test_the_workflows_command_writes_a_summary_and_a_report(cli, server):
    [flags] = re.findall(r"localbench compare \./adapter (.*?) >>", WORKFLOW.read_text(), re.DOTALL)
    models = server.spec("base"), server.spec("adapter")
    result = cli("compare", *models, *shlex.split(flags), "--limit=4", status=4)
    assert result.stdout.startswith("### ")
    assert Path("report.html").exists()


def test_imported_answers_and_new_ones_are_ranked_under_one_new_judge(
    cli, server, public_data, official
):
    cli("import", public_data / "lmsys/model_answer/gpt-4.jsonl")
    models = (server.spec("mine"), "imported:gpt-4", "--judge", server.spec("judge"))
    found = cli("run", *models, "--suite=mt-bench", "--limit=2", "--json").models
    assert [(x["score"], x["comparable"]) for x in found] == [(7, False)] * 2


def test_no_example_names_a_retired_judge():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.y*ml")]
    retired = re.compile(r"(openai:|--judge-model )gpt-(4|3\.5)")
    assert not [x.name for x in pages if retired.search(x.read_text("utf-8"))]
