"""`show`: stored results, with no model loaded and nothing fetched."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from localbench.analysis.scores import Result, summarize
from localbench.backends.cost import best_known
from localbench.errors import InputError, suggest
from localbench.files import digest
from localbench.models.specs import display_name
from localbench.store.database import Store, open_store
from localbench.store.records import Evaluation, Turn
from localbench.suites.readers import read_suite
from localbench.suites.suite import Suite, category_name
from localbench.workflows.settings import Settings


def show(settings: Settings) -> list[Result]:
    """Everything stored, narrowed by those of the settings that are given."""
    with open_store(settings.results, create=False) as store:
        stored = store.evaluations()
        if not stored:
            raise InputError(
                f"There are no results in {settings.results}. Make some with `localbench run "
                "MODEL`, or name another folder with --results."
            )
        suite_of = cache(store.suite)
        results = []
        for number, evaluation in _matching(stored, settings, store).items():
            suite = suite_of(evaluation.suite_key)
            known = [x for x in settings.categories if category_name(x) in suite.categories]
            if settings.categories and not known:
                continue
            wanted = {str(question.id) for question in suite.select(known, settings.limit)}
            if turns := [turn for turn in store.turns(number) if turn.id.question in wanted]:
                results.append(load_result(store, evaluation, suite, _evenly_sampled(turns)))
    if not results:
        raise InputError("No stored result fits all of those options. Try fewer of them.")
    return _with_distinct_names([x for x in results if not _is_redundant(x, results)])


def load_result(
    store: Store, evaluation: Evaluation, suite: Suite, turns: Sequence[Turn]
) -> Result:
    used = {found.setup_id for turn in turns for found in (turn.answer, turn.judgment) if found}
    result = summarize(evaluation, suite, turns, {number: store.setup(number) for number in used})
    return replace(result, cost=best_known(store.costs(evaluation.model.fingerprint)))


def _evenly_sampled(turns: Sequence[Turn]) -> list[Turn]:
    """Only the samples that every question has, or those with more would weigh more."""
    samples = Counter(turn.id.question for turn in turns if turn.id.turn == 1)
    fewest = min(samples.values())
    return [turn for turn in turns if turn.id.sample < fewest]


def _matching(
    stored: dict[int, Evaluation], settings: Settings, store: Store
) -> dict[int, Evaluation]:
    if settings.models:
        known = {evaluation.model.name for evaluation in stored.values()}
        names = {_stored_name(text, known, "results") for text in settings.models}
        stored = {n: x for n, x in stored.items() if x.model.name in names}
    if settings.suite:
        suites = {key: store.suite(key).name for key in {x.suite_key for x in stored.values()}}
        name = settings.suite
        if name not in suites.values() and Path(name).expanduser().exists():
            name = read_suite(Path(name)).name
        name = _stored_name(name, set(suites.values()), "results on the suite")
        stored = {n: x for n, x in stored.items() if suites[x.suite_key] == name}
    if settings.judge:
        judges = {n: x.judge.name if x.judge else "none" for n, x in stored.items()}
        name = _stored_name(settings.judge, set(judges.values()), "grades by the judge")
        stored = {n: x for n, x in stored.items() if judges[n] == name}
    if mode := settings.judge_mode:
        stored = {n: x for n, x in stored.items() if x.judge and x.judge.mode == mode}
    return stored


def _stored_name(text: str, known: set[str], what: str) -> str:
    """Takes a name as it is shown, or the spec that it was run by."""
    for name in (text, text.rpartition("#")[0], text.partition(":")[2], display_name(text)):
        if name in known:
            return name
    subject = f"{what} for" if what == "results" else what
    raise InputError(f"There are no {subject} '{text}'. {suggest(text, sorted(known))}")


def _is_redundant(result: Result, results: Sequence[Result]) -> bool:
    """Whether these are bare answers, all of which another result shows with their grades."""
    return result.evaluation.judge is None and any(
        other.evaluation.judge
        and replace(other.evaluation, judge=None) == result.evaluation
        and other.questions >= result.questions
        and other.answered >= result.answered
        for other in results
    )


def _with_distinct_names(results: Sequence[Result]) -> list[Result]:
    """The build that was run last keeps the name, and earlier ones are marked."""
    newest: dict[tuple[str, str], str] = {}
    renamed = []
    for result in results:
        build = digest(result.evaluation.model.key, result.evaluation.seed)[:6]
        is_newest = newest.setdefault((result.name, result.suite.key), build) == build
        renamed.append(result if is_newest else replace(result, name=f"{result.name}#{build}"))
    return renamed
