import argparse
from pathlib import Path

import pytest
from support.server import completion, error, token

from localbench.store.database import open_store


def contents(results):
    """Every answer, grade and judge's text, by who gave it."""
    found = {}
    with open_store(Path(results), create=False) as store:
        for number, x in store.evaluations().items():
            for turn in store.turns(number):
                if answer := turn.answer and turn.answer.reply:
                    where = (x.suite_key, x.model.name, turn.id)
                    found[where] = (answer.text, answer.reasoning, answer.cut_off)
                if said := turn.judgment and turn.judgment.reply:
                    where = (x.suite_key, x.model.name, x.judge.name, x.judge.mode, turn.id)
                    found[where] = (turn.score, said.text, said.reasoning, said.probabilities)
        for number, x in store.matchups.all().items():
            for pair in store.matchups.pairs(number):
                where = (x.suite_key, *(model.name for model in x.models), x.judge.name, pair.id)
                found[where] = (pair.outcomes, [game.reply.text for game in pair.games])
    return found


@pytest.fixture
def fastchat_prints(capsys):
    """What FastChat's own show_result prints, in full precision."""
    import pandas
    from fastchat.llm_judge import show_result

    def show(mode, **flags):
        defaults = {"bench_name": "mt_bench", "judge_model": "gpt-4"}
        defaults |= dict.fromkeys(("input_file", "model_list", "baseline_model"))
        capsys.readouterr()
        with pandas.option_context("display.precision", 9, "display.width", 200):
            getattr(show_result, f"display_result_{mode}")(argparse.Namespace(**defaults | flags))
        rows = map(str.split, capsys.readouterr().out.rpartition("##########")[2].splitlines())
        return {row[0]: row[1:] for row in rows if row}

    return show


@pytest.fixture
def varied(server):
    def answer(call):
        if len(call.prompt) % 11 == 0:
            return completion("<think>so long", "length")
        return (
            "ERROR"
            if len(call.prompt) % 7 == 0
            else f"<think>Hm.</think>é {call.model}\u2028{len(call.prompt)}"
        )

    def grade(call):
        if call.body.get("logprobs"):
            return completion("7", logprobs=[token("7", {"7": 0.6, "3": 0.3})])
        length = len(call.prompt)
        if "ASSISTANT B" in call.prompt or "Assistant B" in call.prompt:
            return f"[[{'ABC'[hash(call.prompt[-400:].count('org/one') + length) % 3]}]]"
        return (
            "No idea." if length % 31 == 0 else f"<think>Well.</think>Rating: [[{length % 10 + 1}]]"
        )

    server.model, server.judge = answer, grade
    return server


def test_export_then_import_loses_nothing(cli, varied, official, suite_file):
    models = [varied.spec("org/one"), varied.spec("../two")]
    judge = ("--judge", varied.spec("judge"))
    cli("run", *models, *judge, "--limit=12", "--samples=2", status=1)
    cli("run", *models, *judge, "--limit=3", "--judge-mode=direct")
    cli("run", *models, *judge, "--limit=3", "--pairwise", "--suite=mt-bench-corrected")
    cli("run", models[0], "--judge=none", "--suite", suite_file("One.", {"turns": list("abc")}))
    cli("export", "out")
    assert sorted(x.name for x in Path("out").iterdir()) == ["core", "mt_bench-corrected", "suite"]
    assert len(list(Path("out/core/model_answer").iterdir())) == 2
    cli("import", "out", "--results=again")
    assert contents("again") == contents("localbench-results")

    def figures(*flags):
        keys = ("name", "suite", "judge", "judge_mode", "score", "interval", "scored", "total")
        return sorted(str([x[k] for k in keys]) for x in cli("show", "--json", *flags).models)

    assert figures("--results=again") == figures()


@pytest.mark.parametrize(
    "folder", ["lmsys", "messy/failed-judge", "messy/pairwise", "messy/thinking"]
)
def test_imported_files_survive_the_round_trip(cli, official, public_data, folder):
    cli("import", public_data / folder)
    cli("export", "out")
    cli("import", "out", "--results=again")
    assert contents("again") == contents("localbench-results")
    assert "All were stored already" in cli("import", "out").stdout


def test_fastchat_reads_the_same_scores(cli, official, public_data, shown, fastchat_prints):
    cli("import", public_data / "lmsys", public_data / "messy/duplicates")
    cli("export", "data/mt_bench")
    printed = fastchat_prints("single")
    ours = {name: x["score"] for name, x in shown().items() if x["judge"]}
    assert len(ours) == 7
    assert {name: float(printed[name][0]) for name in ours} == pytest.approx(ours)


def test_fastchat_reads_our_own_grades_and_pairs(cli, varied, official, fastchat_prints):
    command = ("run", varied.spec("org/one"), varied.spec("two"), "--judge", varied.spec("judge"))
    command += ("--suite=mt-bench", "--limit=16", "--samples=2", "--json")
    score = cli(*command, status=1).model["score"]
    [pairs] = cli(*command, "--pairwise").json["pairwise"]
    cli("export", "data/mt_bench")
    assert float(fastchat_prints("single", judge_model="judge")["org__one"][0]) == pytest.approx(
        score
    )
    printed = list(map(float, fastchat_prints("pairwise", judge_model="judge")["org__one"]))
    keys = ("wins", "losses", "ties", "win_rate", "loss_rate", "adjusted_win_rate")
    assert printed == pytest.approx([pairs[key] for key in keys])


def test_a_failed_answer_is_written_as_fastchat_writes_it(run, cli, server, read_rows, suite_file):
    server.model = lambda call: error(400, "No") if call.prompt == "b" else "Fine."
    run("--suite", suite_file({"turns": ["a", "b"]}), status=1)
    assert "no fair score" in cli("export", "out").stderr
    [row] = read_rows("out/model_answer/model.jsonl")
    assert row["choices"] == [{"index": 0, "turns": ["Fine.", "$ERROR$"]}]


def test_no_file_is_overwritten_unasked(run, cli):
    run("--limit=1")
    cli("export", "out")
    cli("export", "out")
    Path("out/model_answer/model.jsonl").write_text("mine")
    assert "--overwrite" in cli("export", "out", status=2).stderr
    assert Path("out/model_answer/model.jsonl").read_text() == "mine"
    cli("export", "out", "--overwrite")
    assert Path("out/model_answer/model.jsonl").read_text() != "mine"
    assert Path("out/model_answer/model.jsonl.1.bak").read_text() == "mine"


def test_grades_from_before_a_rerun_keep_the_answers_that_they_graded(run, cli, server):
    run("--limit=1")
    server.model = lambda call: "Something new."
    cli("run", server.spec("model"), "--judge", server.spec("judge-2"), "--limit=1", "--rerun")
    cli("export", "out")
    assert "older" not in cli("import", "out", "--results=again").stdout
    found = {x["judge"]: x["name"] for x in cli("show", "--json", "--results=again").models}
    assert found == {"judge-2": "model", "judge": "model#earlier"}
