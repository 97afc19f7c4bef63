import pytest
from support.server import completion, error

from localbench import wording

PRICES = ("--judge-set=input_price=2", "--judge-set=output_price=10")
USAGE = {"prompt_tokens": 1000, "completion_tokens": 100}


@pytest.fixture(autouse=True)
def _counting(server):
    server.judge = lambda call: completion("Rating: [[7]]", usage=USAGE)


def test_the_plan_gives_the_cost_beside_the_tokens(server, cli, run):
    plan = run("--dry-run", *PRICES).json
    judge, reading = plan["judge"], 2 * plan["judge"]["prompt_tokens"]
    assert judge["cost"] == (reading + 10 * judge["completion_tokens"]) / 1e6 > 0
    assert judge["cost_at_most"] == (reading + 10 * judge["completion_tokens_at_most"]) / 1e6
    assert plan["models"][0]["cost"] is None
    text = cli(
        "run", server.spec("m"), "--judge", server.spec("judge"), "--dry-run", *PRICES
    ).stdout
    assert f"about ${judge['cost']:.2f}, or ${judge['cost_at_most']:.2f} if every" in text
    assert not server.calls


@pytest.mark.parametrize(
    ("usage", "options", "each"),
    [
        (USAGE, (), 0.003),
        pytest.param(USAGE | {"total_tokens": 1500}, (), 0.007, id="reasoning only in the total"),
        (USAGE | {"prompt_tokens_details": {"cached_tokens": 500}}, (), 0.003),
        (
            USAGE | {"prompt_tokens_details": {"cached_tokens": 500}},
            ("--judge-set=cached_input_price=0.2",),
            0.0021,
        ),
    ],
)
def test_what_was_spent_counts_every_call_with_the_trial(server, run, usage, options, each):
    server.judge = lambda call: completion("Rating: [[7]]", usage=usage)
    result = run("--limit", 1, *PRICES, *options)
    assert result.json["spent"] == {"judge": pytest.approx(3 * each)}
    assert f"Spent {wording.dollars(3 * each)} on 3 calls to judge" in result.stderr


def test_a_withheld_reply_is_paid_for_and_a_stop_still_says_so(server, run):
    replies = [completion(x, y, usage=USAGE) for x, y in (("", "SAFETY"), ("[[7]]", "stop"))]
    server.judge = lambda call: replies.pop() if replies else error(402, "Pay up")
    assert "Spent $0.0060 on 2 calls" in run("--limit=1", "--parallel=1", *PRICES, status=1).stderr


def test_compare_says_what_it_spent_on_each_model(server, cli, suite_file):
    server.model = lambda call: completion(call.model, usage=USAGE)
    models = (server.spec("a"), server.spec("b"), "--judge=none", "--suite", suite_file("Hi"))
    said = cli("compare", *models, "--set=input_price=2", "--set=output_price=10", status=4).stderr
    assert all(f"Spent $0.0030 on 1 call to {name}" in said for name in "ab")


def test_calls_whose_tokens_are_not_counted_are_not_called_free(server, run):
    server.judge = lambda call: "Rating: [[7]]"
    result = run("--limit", 1, *PRICES)
    assert result.json["spent"] == {"judge": None}
    assert "cost of 3 calls to judge is unknown" in result.stderr
    assert "Spent" not in result.stderr


def test_a_price_changes_no_stored_result(server, cli, run):
    assert "spent" not in run("--limit", 1).json
    server.calls.clear()
    again = run("--limit", 1, *PRICES, "--set=input_price=1", "--set=output_price=1")
    assert (again.model["scored"], server.calls) == (2, [])
    assert len(cli("show", "--json").models) == 1


def test_one_price_without_the_other_is_refused_before_any_call(server, run):
    assert "both input_price and output_price" in run(PRICES[0], status=2).stderr
    assert not server.calls
