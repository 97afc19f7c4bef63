"""`compare --target`: whether a candidate learned the task, joined to what it lost."""

import json
import math
import random
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.plugins import install_echo
from support.server import completion, error

from localbench.analysis.held_out_loss import compare_losses
from localbench.analysis.target import loss_verdict
from localbench.pipeline import diagnosis
from localbench.pipeline.held_out import LossMeter
from localbench.records.causes import Cause
from localbench.store.records import AnswerLoss
from localbench.suites.suite import Question, Suite

LABELS = ("LOGIN", "BILLING", "BUG", "SHIPPING")
DAMAGED = """
from localbench.errors import LocalbenchError

class Damaged(Echo):
    async def load(self, expected): raise LocalbenchError("its weights are damaged")

def create(model, emit):
    return Damaged() if model.spec.target == "damaged" else Echo()
"""


def held_out(count=40, answer=lambda n: LABELS[n % 4]):
    rows = (
        {
            "messages": [
                {"role": "system", "content": "Route it."},
                {"role": "user", "content": f"ticket {n}"},
                {"role": "assistant", "content": answer(n)},
            ]
        }
        for n in range(count)
    )
    Path("held-out.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return "--target=held-out.jsonl"


@pytest.fixture
def tuned(server, questions):
    """Sets what the candidate says, and returns the arguments."""

    def arguments(on_target, elsewhere="yes", base=lambda n: "Sorry to hear that."):
        def reply(call):
            asked = call.body["messages"][-1]["content"]
            if not asked.startswith("ticket"):
                return elsewhere if call.model == "new" else "yes"
            return (on_target if call.model == "new" else base)(int(asked.split()[1]))

        server.model = reply
        return server.spec("old"), server.spec("new"), questions(90), "--judge=none"

    return arguments


def right(n):
    return LABELS[n % 4]


def test_better_answers_earn_learned_and_the_headline_says_what_was_kept(screen, tuned, server):
    shown = screen(*tuned(right), held_out(), status=0)
    assert shown.opening.startswith("new learned the task, and is no worse than old on suite.")
    assert "The loss was not measured" in shown.text
    sent = next(x.body for x in server.calls if x.body["messages"][-1]["content"] == "ticket 0")
    assert [x["role"] for x in sent["messages"]] == ["system", "user"]
    assert sent["temperature"] == 0


def test_a_gain_on_the_target_does_not_excuse_a_loss_elsewhere(cli, screen, tuned):
    arguments = (*tuned(right, elsewhere="no"), held_out())
    assert screen(*arguments, status=3).opening.startswith("new learned the task, but is worse")
    [found] = cli("compare", *arguments, "--json", status=3).json["candidates"]
    assert (found["verdict"], found["target"]["verdict"]) == ("worse", "better")
    assert (found["target"]["matches"]["base"], found["target"]["matches"]["candidate"]) == (0, 1)


def test_worse_answers_on_the_target_fail_a_candidate_that_kept_the_rest(cli, tuned):
    arguments = (*tuned(lambda n: "Hello.", base=right), held_out(), "--json")
    [found] = cli("compare", *arguments, status=3).json["candidates"]
    assert (found["verdict"], found["target"]["verdict"]) == ("worse", "worse")
    assert found["checks"]["difference"] == 0


def test_always_giving_the_commonest_label_is_not_learning(cli, tuned):
    target = held_out(60, lambda n: "LOGIN" if n % 2 else LABELS[n % 3 + 1])
    [found] = cli("compare", *tuned(lambda n: "LOGIN"), target, "--json").json["candidates"]
    assert found["target"]["matches"]["bounds"][0] > 0
    assert not found["target"]["learned"]
    assert "commonest answer" in found["target"]["reason"]


@pytest.mark.parametrize(("answer", "learned"), [(right, True), (str, False)])
def test_a_base_that_runs_on_is_wrong_unless_it_may_be_working_out_a_number(
    cli, tuned, answer, learned
):
    arguments = tuned(answer, base=lambda n: completion("Let me think about", "length"))
    found = cli("compare", *arguments, held_out(answer=answer), "--json").json
    assert found["candidates"][0]["target"]["learned"] == learned


def test_a_few_conversations_do_not_show_learning(cli, tuned):
    [found] = cli("compare", *tuned(right), held_out(12), "--json").json["candidates"]
    assert (found["target"]["learned"], found["target"]["verdict"]) == (False, "inconclusive")


def test_a_model_that_never_stops_is_found_in_the_first_conversations(screen, tuned, server):
    arguments = tuned(lambda n: completion(f"{right(n)}. " * 60, "length"))
    shown = screen(*arguments, held_out(), "--fail-on=worse", status=3)
    assert "never ends its turn" in shown.opening
    assert "EOS" in shown.opening
    assert "forgotten has not been measured" in shown.text
    assert sum(x.model == "new" and x.prompt != "Say OK." for x in server.calls) == 12


def test_failing_on_the_target_is_no_pass(cli, tuned):

    arguments = tuned(lambda n: error(400, "no") if n % 4 == 1 else right(n))
    [found] = cli("compare", *arguments, held_out(), "--json", status=4).json["candidates"]
    assert not found["target"]["learned"]
    cli("compare", *arguments, held_out(), "--fail-on=worse", status=1)


def test_with_no_suite_it_asks_fresh_until_decided_and_needs_no_judge(cli, pair):
    plans = cli("compare", *pair, held_out(), "--dry-run", "--json").json["plans"]
    assert [(x["suite"], x["questions"], x["judge"]) for x in plans] == [
        ("held-out", 40, None),
        ("fresh", 1200, None),
    ]


def test_several_suites_keep_the_target_in_the_verdict_and_the_report(cli, tuned, questions):
    arguments = (*tuned(lambda n: "Hello.", base=right), questions(90, name="other"), held_out())
    shown = cli("compare", *arguments, "--report=page.html", status=3)
    headline = shown.stdout.splitlines()[0]
    assert headline.startswith("new does worse on your conversations")
    page = Path("page.html").read_text()
    assert page.index(headline[:35]) < page.index("no-worse")


def test_a_base_that_fails_on_the_target_leaves_nothing_to_pass_against(cli, tuned):
    arguments = tuned(right, base=lambda n: error(400, "no") if n % 4 == 1 else right(n))
    [found] = cli("compare", *arguments, held_out(), "--json", status=4).json["candidates"]
    assert "old lacks an answer" in found["reason"]


@pytest.mark.parametrize(
    ("count", "answer", "claim"),
    [
        (6, right, "may or may not have learned the task"),
        (24, lambda n: f"We will look into this ticket of yours by day {n}.", "may or may not"),
        (24, lambda n: f"CODE{n}", "shows no gain"),
    ],
)
def test_no_gain_is_claimed_only_where_one_could_have_shown(screen, tuned, count, answer, claim):
    shown = screen(*tuned(right), held_out(count, answer), status=0)
    assert shown.opening.startswith(f"new {claim}")


def test_the_headline_names_only_the_suites_on_which_it_is_worse(cli, tuned, server):
    arguments, reply = tuned(right), server.model
    server.model = lambda x: "no" if (x.model, x.prompt[:4]) == ("new", "Lost") else reply(x)
    rows = ({"turns": [f"Lost {n}?"], "checks": {"equals": "yes"}} for n in range(24))
    Path("lost.jsonl").write_text("\n".join(map(json.dumps, rows)))
    shown = cli("compare", *arguments, "--suite=lost.jsonl", held_out(), status=3)
    assert shown.stdout.startswith("new learned the task, but is worse than old on lost.")


def test_the_report_drops_a_pass_once_the_servers_model_has_broken_on_the_target(cli, tuned):
    def page():
        cli("report")
        return Path("localbench-report.html").read_text()

    cli("compare", *tuned(right), held_out(), status=0)
    assert "new learned the task" in page()
    cli("compare", *tuned(lambda n: completion("so " * 90, "length")), held_out(), status=3)
    assert "new learned the task" not in page()


@pytest.mark.slow
@pytest.mark.parametrize(("count", "status"), [(120, 0), (200, 3)])
def test_a_higher_loss_is_excused_only_by_answers_to_nearly_all_of_the_file(
    cli, tuned, monkeypatch, count, status
):
    def measured(_, model):
        extra = 10 * (model.name == "new")
        found = losses([(10 + extra + n % 3 * bool(extra), 10) for n in range(count)])
        return {(str(int(n) + 1), 0): loss for (n, _), loss in found.items()}

    monkeypatch.setattr(LossMeter, "result", measured)
    long = "We will look into this ticket of yours by tomorrow."
    target = held_out(count, lambda n: right(n) if n < 120 else long)
    cli("compare", *tuned(lambda n: f"{right(n)}.", base=right), target, status=status)


@pytest.fixture
def echo(monkeypatch):
    """A local engine on which the model `damaged` does not load."""
    install_echo()
    with Path("echo_engine.py").open("a") as plugin:
        plugin.write(DAMAGED)
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.delitem(sys.modules, "echo_engine", raising=False)


def test_a_candidate_that_does_not_load_ends_the_run_before_the_suite(cli, echo):
    shown = cli("compare", "echo:old", "echo:damaged", held_out(), status=1)
    assert "forgotten has not been measured" in shown.stdout
    assert "its weights are damaged" in shown.stderr
    assert "Suite fresh" not in shown.stderr


def test_an_export_is_checked_although_another_does_not_load(cli, echo, monkeypatch):
    lost = Cause(cause="adapter-lost", finding="It is lost.", advice="Merge it.", blocks=True)
    monkeypatch.setattr(diagnosis, "is_export", lambda *_: True)
    monkeypatch.setattr(diagnosis, "check_export", lambda *_: (None, [lost]))
    models = ("echo:old", "echo:damaged", "echo:new")
    found = cli("compare", *models, held_out(), "--limit=20", "--json", status=1).json
    assert [len(x["causes"]) for x in found["candidates"]] == [0, 1]


def losses(values, prompt="p", text="t"):
    return {
        (str(n), 0): AnswerLoss(nats, tokens, 4 * tokens, 0.5, prompt, text)
        for n, (nats, tokens) in enumerate(values)
    }


def suite_of(count):
    return Suite("s", tuple(Question(n, "target", (f"{n}?",)) for n in range(count)))


@settings(max_examples=30)
@given(st.lists(st.tuples(st.floats(0, 9), st.floats(0, 9), st.integers(1, 99)), min_size=2))
def test_the_loss_is_the_mean_over_tokens_and_swapping_the_models_mirrors_it(rows):
    one = losses([(a * n, n) for a, _, n in rows])
    other = losses([(b * n, n) for _, b, n in rows])
    found = compare_losses(one, other, suite_of(len(rows)), 0.01)
    mirrored = compare_losses(other, one, suite_of(len(rows)), 0.01).loss
    mean = sum(a * n for a, _, n in rows) / sum(n for *_, n in rows)
    assert found.loss.base == pytest.approx(mean)
    assert found.bits_per_byte.base == pytest.approx(mean / 4 / math.log(2))
    assert found.loss.interval[0] == pytest.approx(-mirrored.interval[1], abs=1e-9)
    assert found.loss.bounds[0] <= found.loss.interval[0] <= found.loss.difference


def test_the_interval_covers_the_truth_when_a_conversations_tokens_move_together():
    draw, suite, covered = random.Random(0), suite_of(40), 0
    for _ in range(500):
        sizes = [draw.randint(5, 200) for _ in range(40)]
        base = losses([(2 * n, n) for n in sizes])
        candidate = losses([(draw.gauss(1.8, 0.3) * n, n) for n in sizes])
        low, high = compare_losses(base, candidate, suite, 0.01).loss.interval
        covered += low < -0.2 < high
    assert 0.92 < covered / 500 < 0.98


@pytest.mark.parametrize(
    ("count", "changes", "verdict"),
    [
        (30, {}, "better"),
        (19, {}, "inconclusive"),
        (30, {"prompt": "other"}, "inconclusive"),
        (30, {"text": "other"}, "inconclusive"),
    ],
)
def test_a_lower_loss_decides_only_on_the_same_tokens_and_enough_of_them(count, changes, verdict):
    candidate = losses([(10 + n % 3, 10) for n in range(count)], **changes)
    found = compare_losses(losses([(30, 10)] * count), candidate, suite_of(count), 0.01)
    assert loss_verdict(found) == verdict
    assert found.bits_per_byte.difference < 0
    assert (found.loss is None) == ("text" in changes)


def test_a_loss_that_lacks_many_answers_decides_nothing():
    candidate = losses([(10 + n % 3, 10) for n in range(40)]) | {
        (str(n), 0): None for n in range(5)
    }
    found = compare_losses(losses([(30, 10)] * 40), candidate, suite_of(40), 0.01)
    assert (loss_verdict(found), found.loss.conversations) == ("inconclusive", 35)
