"""The suite `mix`, and the windows of a user's text."""

from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.models import identify

from localbench.errors import InputError
from localbench.pipeline.config import RunConfig
from localbench.pipeline.context import Context
from localbench.pipeline.evidence import choose_evidence
from localbench.pipeline.resolve import make_job
from localbench.suite_names import KINDS
from localbench.suites.catalog import load_suite
from localbench.suites.text import read_windows

SHARES = {"chat": 30, "code": 12, "tools": 16, "languages": 16, "long": 6}


def mix(**options):
    return load_suite("mix", print, context=2048, **options)


def kinds(questions):
    return Counter(question.category for question in questions)


def numbered_text(lines):
    Path("notes.txt").write_text(text := "\n".join(f"Line {n} of my notes." for n in range(lines)))
    return text


def test_every_start_of_the_mix_has_the_kinds_in_proportion():
    suite = mix()
    assert kinds(suite.questions) == SHARES
    assert len(set(suite.original.values())) == 80
    assert set(kinds(suite.questions[:5])) == set(KINDS)
    for size in range(5, 80):
        found = kinds(suite.questions[:size])
        assert all(abs(found[kind] - size * share / 80) <= 1 for kind, share in SHARES.items())
    assert len({x.language for x in suite.questions if x.category == "languages"} - {"en"}) == 10


def test_a_larger_mix_only_adds_questions_and_another_seed_draws_others():
    small, large, other = mix(size=20), mix(size=200), mix(size=20, seed=1)
    assert (small.key, small.questions) == (large.key, large.questions[:20])
    assert len(set(large.original.values())) == 200
    assert other.key != small.key
    assert all(a.turns != b.turns for a, b in zip(small.questions[:5], other.questions))  # noqa: B905


@pytest.mark.parametrize(
    ("length", "options", "left_out", "count"),
    [
        (2048, {}, {"tools"}, 80),
        (1024, {}, {"tools", "long"}, 80),
        (2048, {"quick": True, "limit": 16}, {"tools", "long"}, 16),
    ],
)
def test_a_kind_that_cannot_be_measured_is_named_and_others_take_its_place(
    noisy, length, options, left_out, count
):
    context, base = Context(RunConfig(judge="none", **options), print), identify(noisy)
    evidence = choose_evidence(context, base, length)
    questions = make_job(context, [base], evidence.suite).questions
    assert set(evidence.left_out) == left_out
    assert set(kinds(questions)) == set(KINDS) - left_out
    assert questions == list(evidence.suite.questions)
    assert len(questions) == count


def test_a_category_is_a_kind_of_the_mix_or_else_one_of_core(noisy):
    def chosen(*categories):
        context = Context(RunConfig(categories=categories, limit=3, judge="none"), print)
        base = identify(noisy)
        job = make_job(context, [base], choose_evidence(context, base, 2048).suite)
        return job.suite.name, kinds(job.questions)

    assert chosen("code") == ("mix", {"code": 3})
    assert chosen("math") == ("core", {"math": 3})
    with pytest.raises(InputError, match="tools cannot be measured"):
        chosen("tools")


def test_other_commands_leave_the_tool_calls_out_of_the_mix_for_a_model_without_tools(noisy):
    said = []
    context = Context(RunConfig(suites=["mix"], limit=8, context=2048, judge="none"), said.append)
    job = make_job(context, [identify(noisy)])
    assert (len(job.questions), kinds(job.questions)["tools"]) == (8, 0)
    assert "leaves out its tool calls" in said[0].text


@settings(max_examples=25)
@given(st.integers(170, 30_000), st.sampled_from([64, 512, 513, 2048, 8192, 131_072]))
def test_a_text_gives_enough_windows_and_those_of_one_length_never_overlap(lines, context):
    text = numbered_text(lines)
    windows = read_windows(Path("notes.txt"), context).questions
    assert 8 <= len({x.id for x in windows}) == len(windows) <= 80
    assert windows[0].max_tokens == context
    for length in {x.max_tokens for x in windows}:
        own = sorted(
            (text.index(x.turns[0]), x.turns[0]) for x in windows if x.max_tokens == length
        )
        assert all(start + len(window) <= then for (start, window), (then, _) in pairwise(own))


def test_the_first_windows_are_from_all_over_the_text_and_an_edit_changes_the_key():
    text = numbered_text(30_000)
    suite = read_windows(Path("notes.txt"), 512)
    assert {4 * text.index(x.turns[0]) // len(text) for x in suite.questions[:8]} == {0, 1, 2, 3}
    Path("notes.txt").write_text(text + "!")
    assert read_windows(Path("notes.txt"), 512).key != suite.key


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b" \n" * 5000, "is empty"),
        (b"A note.", "too short, with 7 characters"),
        (b"\x89PNG\r\n" + bytes(range(256)) * 50, "is binary"),
        (b"plain but for\0this " * 500, "is binary"),
        (b"%PDF-1.4\n" + b"0 0 obj\n" * 900, "is binary"),
        ("Grüße ".encode("latin-1") * 900, "not in Unicode"),
        (None, "Cannot read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_usable_text_is_refused(content, message):
    if content is not None:
        Path("file").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_windows(Path("file"), 8192)
