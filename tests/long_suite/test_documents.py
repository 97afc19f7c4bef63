from collections import Counter

import pytest

from localbench.errors import InputError
from localbench.files import digest
from localbench.grading.checks.long_answers import document_failure
from localbench.suites.checks import Check
from localbench.suites.document import estimate_tokens
from localbench.suites.long.generator import ANSWER_TOKENS, generate, lengths
from tests.support.long_solver import read, solve


@pytest.fixture(scope="module")
def questions():
    return [*generate(0, 36).questions, *generate(1, 120, context=2048).questions]


def turns(questions):
    return [(x, n, x.turns[:n]) for x in questions for n in range(1, len(x.turns) + 1)]


def pass_rate(questions, answer, *, cut_off=False):
    found = [
        not document_failure(x.check(n), answer(said), said[-1], cut_off=cut_off)
        for x, n, said in turns(questions)
    ]
    return sum(found) / len(found)


def test_a_reader_of_the_text_alone_passes_every_check(questions):
    assert all(solve(said) == x.reference(n) for x, n, said in turns(questions))
    assert pass_rate(questions[::3], solve) == 1


def test_the_best_constant_answer_scores_near_zero(questions):
    [(best, count)] = Counter(y for x in questions for y in x.references).most_common(1)
    assert count / len(turns(questions)) < 0.06
    assert pass_rate(questions[-24:], lambda _: best) < 0.08


def test_echoing_scores_near_zero(questions):
    # The limit on an answer ends a copy of the document early.
    assert pass_rate(questions[-24:], lambda said: said[0][:400], cut_off=True) < 0.02
    assert pass_rate(questions[-24:], lambda said: said[-1][-300:]) < 0.04


@pytest.mark.parametrize(
    ("expected", "answer", "passes"),
    [
        ("925", "On August 9 the Meadow Street quota was set to 925.", True),
        ("925", "It was 981 on June 19, and 925 on 9 August. Answer: $925", True),
        ("925", "Answer: 925 or 981", False),
        ("243", "Farah picks up, so extension 243 rings.", True),
        ("3", "It was late on 3 days: May 4, June 7th and July 12.", True),
        ("3", "Answer: three days", True),
        ("4", "The ferry was late on May 4.", False),
    ],
)
def test_a_date_in_an_answer_is_not_its_result(expected, answer, passes):
    found = document_failure(Check(number=expected), answer, "How many days?", cut_off=False)
    assert (found is None) == passes


def test_the_last_mention_is_seldom_the_latest_value(questions):
    found = [read(said) for x, n, said in turns(questions) if x.document.kinds[n - 1] == "latest"]
    assert sum(answer in lines[-1] for answer, lines in found) < 0.4 * len(found)


def test_facts_lie_at_their_depth(questions):
    spans = {"start": (0, 1 / 3), "middle": (1 / 3, 2 / 3), "end": (2 / 3, 1)}
    for question, n, said in turns(questions):
        if span := spans.get(question.document.depths[n - 1]):
            text = said[0][said[0].index("===") : said[0].index("=== End")]
            # In the shortest documents, a fact may have to wait for a few others.
            slack = 0.1 if question.document.length == 2048 else 0.01
            for line in read(said)[1]:
                depth = estimate_tokens(text[: text.index(line)]) / estimate_tokens(text)
                assert span[0] - slack <= depth <= span[1] + slack, question.id


def test_every_length_has_each_kind_at_each_depth_equally_often():
    cells = Counter(
        (x.category, *cell)
        for x in generate(0, 24, context=4096).questions
        for cell in zip(x.document.kinds, x.document.depths, strict=True)
        if cell[1]
    )
    assert list(cells.values()) == [3] * (2 * 4 * 4)


def test_a_conversation_with_its_answers_fills_its_length_and_no_more(questions):
    for question in [*questions, *generate(0, 1, context=33_000).questions]:
        tokens = sum(estimate_tokens(x) + ANSWER_TOKENS for x in question.turns)
        assert 150 <= question.document.length - tokens <= 300


def test_a_question_is_the_same_at_any_size_and_context():
    small, large = generate(3, 2, context=4096), generate(3, 9)
    assert set(small.questions) < set(large.questions)
    assert large.key == generate(3, 1).key != small.key
    assert generate(4, 1).questions[0] != large.questions[0]


def test_a_change_to_the_questions_needs_a_new_version():
    suite = generate(0, 24, context=4096)
    assert (suite.generator, digest(suite.content())[:12]) == (
        "version 2, seed 0, context 4096",
        "17cb94ae8cf2",
    )


@pytest.mark.parametrize(
    ("context", "expected"),
    [
        (2048, [2048]),
        (8192, [2048, 4096, 8192]),
        (9000, [2048, 4096, 9000]),
        (131072, [2048, 16384, 32768, 65536, 131072]),
    ],
)
def test_the_lengths_run_from_short_to_the_context(context, expected):
    assert lengths(context) == expected


@pytest.mark.parametrize("context", [2047, 10**9])
def test_a_context_that_cannot_be_filled_is_refused(context):
    with pytest.raises(InputError, match="Give a --context in that range"):
        generate(0, context=context)
