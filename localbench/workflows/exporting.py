"""`export`: stored results as FastChat's bench folders."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from localbench.errors import InputError
from localbench.events import Emit, Notice
from localbench.fastchat import writing
from localbench.fastchat.benches import ANSWERS, JUDGMENTS
from localbench.files import write_atomically
from localbench.store.database import Store, open_store
from localbench.store.records import Evaluation, Participant, Stored, TurnId
from localbench.suites.suite import Suite
from localbench.workflows.settings import Settings
from localbench.workflows.show import Selection, select

K = TypeVar("K", bound=Hashable)


@dataclass(frozen=True)
class Written:
    path: Path
    rows: int


def export(folder: Path, settings: Settings, emit: Emit, *, overwrite: bool) -> list[Written]:
    """One suite's files go in `folder` itself, and those of several in a folder each."""
    files: dict[Path, bytes] = {}
    with open_store(settings.results, create=False) as store:
        chosen = select(store, settings)
        keys = [x.suite_key for x in (*chosen.evaluations.values(), *chosen.matchups.values())]
        suites = {key: store.suite(key) for key in keys}
        places = _distinct(
            {key: x.name.replace("mt-bench", "mt_bench") for key, x in suites.items()}
        )
        for key, suite in suites.items():
            place = folder.expanduser() / (places[key] if len(suites) > 1 else "")
            contents = writing.suite_files(suite) | _results(suite, chosen, store, emit)
            files |= {place / name: data for name, data in contents.items()}
    changed = [path for path, data in files.items() if path.exists() and path.read_bytes() != data]
    if changed and not overwrite:
        raise InputError(
            f"{changed[0]} exists with other content, so nothing was written. Export to a new "
            "folder, or add --overwrite."
        )
    for path, data in files.items():
        write_atomically(path, data)
    return [Written(path, data.count(b"\n")) for path, data in files.items()]


def _results(suite: Suite, chosen: Selection, store: Store, emit: Emit) -> dict[str, bytes]:
    evaluations = {n: x for n, x in chosen.evaluations.items() if x.suite_key == suite.key}
    matchups = {n: x for n, x in chosen.matchups.items() if x.suite_key == suite.key}
    stems = _distinct({name: name for name in chosen.names.values()})
    judges = [x.judge for x in (*evaluations.values(), *matchups.values()) if x.judge]
    judge_stems = _distinct({x.key: _judge_label(x, judges) for x in judges})
    rows: dict[str, list[writing.Json]] = {}

    answers: dict[str, tuple[Evaluation, dict[TurnId, Stored | None]]] = {}
    for number, evaluation in evaluations.items():
        name, turns = chosen.name_of(evaluation.model, evaluation), store.turns(number)
        own = answers.setdefault(name, (evaluation, {}))[1]
        # A turn that is only waiting, or whose answer was never imported, is no failed answer.
        own |= {x.id: own.get(x.id) or x.answer for x in turns if x.answer or x.error}
        if judge := evaluation.judge:
            file = rows.setdefault(f"{JUDGMENTS}/{judge_stems[judge.key]}_single.jsonl", [])
            file += writing.single_rows(name, stems[name], judge, suite, turns, store)
            if 10 * (scored := sum(x.score is not None for x in turns)) < 9 * len(turns):
                text = (
                    f"{name} has {scored} of {len(turns)} turns scored by {judge.name}. FastChat "
                    "will print their mean, which is no fair score."
                )
                emit(Notice(text, warning=True))
    for name, (evaluation, own) in answers.items():
        rows[f"{ANSWERS}/{stems[name]}.jsonl"] = [
            *writing.answer_rows(name, evaluation, suite, own)
        ]
    for number, matchup in matchups.items():
        names = [chosen.name_of(model, matchup) for model in matchup.models]
        file = rows.setdefault(f"{JUDGMENTS}/{judge_stems[matchup.judge.key]}_pair.jsonl", [])
        pairs = store.matchups.pairs(number)
        file += writing.pair_rows(names, [stems[x] for x in names], matchup, suite, pairs, store)
    return {name: writing.as_lines(own) for name, own in rows.items() if own}


def _judge_label(judge: Participant, judges: Iterable[Participant]) -> str:
    in_both_modes = any(x.name == judge.name and x.mode != judge.mode for x in judges)
    return judge.name + "-direct" * (in_both_modes and judge.mode == "direct")


def _distinct(names: Mapping[K, str]) -> dict[K, str]:
    """File names that differ even where letter case does not count."""
    stems: dict[K, str] = {}
    for key, name in names.items():
        stem, taken = writing.file_stem(name), {x.lower() for x in stems.values()}
        candidates = [stem, *(f"{stem}-{n}" for n in range(2, len(names) + 2))]
        stems[key] = next(x for x in candidates if x.lower() not in taken)
    return stems
