import re
from collections import Counter
from functools import cache
from itertools import pairwise
from string import Formatter

import pytest
from support.language_solver import phrasebook, reply

from localbench.errors import InputError
from localbench.files import digest
from localbench.grading.checks.conditions import failure
from localbench.language import identify
from localbench.suites.catalog import load_suite
from localbench.suites.languages.generator import CODES

PINNED = "123aa144b3ddb5f3"
in_each_language = pytest.mark.parametrize("code", CODES)


def load(seed=0, size=None, categories=(), languages=()):
    return load_suite("languages", print, seed, size, categories, languages=languages)


@cache
def questions(code):
    return load(size=36, languages=[code]).questions


def failures(code, answer):
    """`answer` takes the question and the turns so far."""
    return [
        failure(x.check(n), answer(x, x.turns[:n]), "\n".join(x.turns[:n]), language=x.language)
        for x in questions(code)
        for n in range(1, len(x.turns) + 1)
    ]


def pass_rate(code, answer):
    found = failures(code, answer)
    return found.count(None) / len(found)


@in_each_language
def test_a_solver_that_reads_only_the_prompt_passes_every_turn(code):
    assert set(failures(code, lambda _, turns: reply(turns))) == {None}


@in_each_language
def test_the_references_pass(code):
    assert set(failures(code, lambda x, turns: x.reference(len(turns)))) == {None}


def test_repeating_an_answer_never_passes_the_next_turn():
    for question in load(size=600, languages=["en"]).questions:
        assert all(one != other for one, other in pairwise(question.references)), question.id


@in_each_language
def test_a_right_answer_in_another_language_fails(code):
    other, name = ("zh", "Chinese") if code == "en" else ("en", "English")
    reasons = failures(code, lambda _, turns: reply(turns, explained_in=other))
    assert {str(x).partition(",")[0] for x in reasons} == {f"is in {name}"}


@in_each_language
def test_echoes_and_the_best_constant_score_near_zero(code):
    assert pass_rate(code, lambda _, turns: turns[-1]) <= 0.05
    [(_, count)] = Counter(y for x in questions(code) for y in x.references).most_common(1)
    assert count / sum(len(x.turns) for x in questions(code)) <= 0.08
    book = phrasebook(code)
    everything = book.say("answer", value=book.comma.join([*book.names, *book.weekdays, "1", "2"]))
    assert pass_rate(code, lambda *_: everything) == 0


@in_each_language
def test_a_phrasebook_has_every_phrase_with_the_same_slots(code):
    def shape(book):
        slots = {k: {x[1] for x in Formatter().parse(v)} - {None} for k, v in book.phrases.items()}
        return slots, [len(set(x)) for x in (book.names, book.goods, book.weekdays)]

    assert shape(phrasebook(code)) == shape(phrasebook("en"))
    assert {identify(x.turns[0]) for x in questions(code)} == {code}


@pytest.mark.parametrize(
    ("code", "count", "written"),
    [
        *(("ru", 21, "21 день"), ("ru", 3, "3 дня"), ("ru", 12, "12 дней")),
        *(("ar", 2, "يومين"), ("ar", 3, "٣ أيام"), ("de", 1200, "1.200 Tagen")),
        ("hi", 123456, "1,23,456 दिन"),
    ],
)
def test_counts_have_the_plural_and_the_digits_of_the_language(code, count, written):
    assert phrasebook(code).count_of_days(count) == written


def test_the_slips_in_cldr_spelling_are_corrected():
    assert phrasebook("zh").spelled(407) == "四百零七"
    assert phrasebook("ar").spelled(711) == "سبعمائة وأحد عشر"


def test_a_question_is_the_same_at_any_size_and_for_any_languages():
    whole = load()
    for part in (load(size=5), load(size=9, languages=["Japanese", "DE"])):
        assert all(whole.question(x.id) == x for x in part.questions)
    assert load(size=5).key == whole.key != load(seed=1, size=5).key
    chosen = (["de", "ja"], ["ja", "de", "de"], ["de"])
    one, same, other = (load(size=1, languages=x).key for x in chosen)
    assert whole.key != one == same != other
    assert len(load(size=30, categories=["ja"]).select(["ja"], 30)) == 30


def test_languages_share_their_tasks_but_not_their_values():
    english, german = questions("en"), questions("de")
    assert [x.id[2:] for x in english] == [x.id[2:] for x in german]
    assert len({re.sub(r"\d+-", "", x.id) for x in english}) == 18
    pairs = [
        (x.checks, y.checks) for x, y in zip(english, german, strict=True) if x.check(1).number
    ]
    assert not any([a.number for a in x] == [b.number for b in y] for x, y in pairs)


@pytest.mark.parametrize("written", ["xx", "it", "zh-TW", ""])
def test_a_language_that_it_lacks_is_refused(written):
    with pytest.raises(InputError, match=f"no language '{written}'. Choose from en, ar"):
        load(languages=[written])


def test_a_seed_gives_the_same_questions_until_the_version_is_raised():
    suite = load()
    assert (suite.generator, digest(suite.content())[:16]) == ("version 2, seed 0", PINNED)
