"""`export`: write stored results as FastChat's bench folders."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from localbench.analysis.intervals import enough
from localbench.errors import InputError
from localbench.events import Emit, Notice
from localbench.fastchat import writing
from localbench.fastchat.benches import ANSWERS, JUDGMENTS, QUESTIONS
from localbench.files import back_up, write_atomically
from localbench.judge_modes import REWARD
from localbench.pipeline.config import RunConfig
from localbench.pipeline.stored_runs import Selection, evenly_sampled, select
from localbench.store.database import Store, open_store
from localbench.store.records import Participant, Stored, Turn, TurnId
from localbench.suites.catalog import load_suite
from localbench.suites.suite import Suite

K = TypeVar("K", bound=Hashable)


@dataclass(frozen=True)
class WrittenFile:
    path: Path
    rows: int


def export(folder: Path, config: RunConfig, emit: Emit, *, overwrite: bool) -> list[WrittenFile]:
    """A single suite's files go in `folder` itself. Several suites get a subfolder each."""
    files: dict[Path, bytes] = {}
    with open_store(config.results, create=False) as store:
        chosen = select(store, config)
        keys = [evaluation.suite_key for evaluation in chosen.evaluations.values()]
        keys += [matchup.suite_key for matchup in chosen.matchups.values()]
        suites = {key: store.suite(key) for key in keys}
        suites = _without_tools(suites, emit)
        places = _distinct_file_names(
            {key: x.name.replace("mt-bench", "mt_bench") for key, x in suites.items()}
        )
        for key, suite in suites.items():
            place = folder.expanduser() / (places[key] if len(suites) > 1 else "")
            own = {} if _has_suite(place, suite, emit) else writing.suite_files(suite)
            contents = own | _result_files(suite, chosen, store, emit)
            files |= {place / name: data for name, data in contents.items()}
    changed = [path for path, data in files.items() if path.exists() and path.read_bytes() != data]
    if changed and not overwrite:
        raise InputError(
            f"Nothing was written, because it would replace {', '.join(map(str, changed))}. Export "
            "to a new folder, or add --overwrite, which keeps the old files as .bak."
        )
    for path in changed:
        emit(Notice(f"{path} is replaced. The file as it was is {back_up(path)}."))
    for path, data in files.items():
        write_atomically(path, data)
    return [WrittenFile(path, data.count(b"\n")) for path, data in files.items()]


def _without_tools(suites: dict[str, Suite], emit: Emit) -> dict[str, Suite]:
    """Answers that had lost their calls would be scored as wrong when they were imported."""
    kept = {key: x for key, x in suites.items() if not any(y.tools for y in x.questions)}
    if left_out := ", ".join(sorted({x.name for key, x in suites.items() if key not in kept})):
        reason = f"FastChat's files cannot hold the tool calls in {left_out}"
        if not kept:
            raise InputError(f"{reason}. To share those results, use `localbench report`.")
        emit(Notice(f"{reason}, which is left out.", warning=True))
    return kept


def _has_suite(folder: Path, suite: Suite, emit: Emit) -> bool:
    with suppress(InputError):
        return (folder / QUESTIONS).is_file() and load_suite(str(folder), emit) == suite
    return False


def _result_files(suite: Suite, chosen: Selection, store: Store, emit: Emit) -> dict[str, bytes]:
    evaluations = {n: x for n, x in chosen.evaluations.items() if x.suite_key == suite.key}
    matchups = {n: x for n, x in chosen.matchups.items() if x.suite_key == suite.key}
    turns = {number: store.turns(number) for number in evaluations}
    names: dict[int, str] = {}
    answers: dict[str, dict[TurnId, Stored | None]] = {}
    for number, evaluation in evaluations.items():
        # A turn that was never asked, or never imported, is not exported as a failed answer.
        own = {turn.id: turn.answer for turn in turns[number] if turn.answer or turn.error}
        name = chosen.name_of(evaluation.model, evaluation)
        # Another judge's grades may be of answers that a rerun has since replaced.
        while any(
            x and own.get(turn) not in (None, x) for turn, x in answers.get(name, {}).items()
        ):
            name += "#earlier"
        known = answers.setdefault(name, {})
        known |= {turn: known.get(turn) or found for turn, found in own.items()}
        names[number] = name
    stems = _distinct_file_names(
        {name: name for name in sorted({*names.values(), *chosen.names.values()})}
    )

    rows: dict[str, list[writing.Json]] = {}
    judges = [x.judge for x in evaluations.values() if x.judge]
    files = _judge_files(judges, "single", emit)
    for number, evaluation in evaluations.items():
        name = names[number]
        if (file := f"{ANSWERS}/{stems[name]}.jsonl") not in rows:
            rows[file] = list(writing.answer_rows(name, evaluation, suite, answers[name]))
        if judge := evaluation.judge:
            graded = writing.single_rows(name, stems[name], judge, suite, turns[number], store)
            rows.setdefault(files[judge.key], []).extend(graded)
            if judge.mode != REWARD:
                _warn_of_unfair_mean(f"{name} under {judge.name}", turns[number], emit)
    for name in sorted({x.name for x in judges if x.mode == REWARD}):
        text = f"The rewards of {name} are not from 1 to 10, so FastChat will show no score."
        emit(Notice(f"{text} They are in each row's localbench.reward, which import reads."))
    files = _judge_files([x.judge for x in matchups.values()], "pair", emit)
    for number, matchup in matchups.items():
        both = [chosen.name_of(x, matchup) for x in matchup.models]
        pairs = store.matchups.pairs(number)
        played = writing.pair_rows(both, [stems[x] for x in both], matchup, suite, pairs, store)
        rows.setdefault(files[matchup.judge.key], []).extend(played)
    return {name: writing.as_lines(own) for name, own in rows.items() if own}


def _warn_of_unfair_mean(subject: str, turns: Sequence[Turn], emit: Emit) -> None:
    if not enough(scored := sum(turn.score is not None for turn in turns), len(turns)):
        fault = f"has {scored} of {len(turns)} turns scored"
    elif len(evenly_sampled(turns)) < len(turns):
        fault = "has more samples of some questions than of others"
    else:
        return
    text = f"{subject} {fault}. FastChat will print their mean, which is no fair score."
    emit(Notice(text, warning=True))


def _judge_files(judges: Sequence[Participant], kind: str, emit: Emit) -> dict[str, str]:
    """Judges that share a name, in two modes or two builds, must not share a file."""
    by_key = {
        x.key: x for x in sorted(judges, key=lambda x: (x.mode == "direct", not x.imported, x.key))
    }
    stems = _distinct_file_names({key: judge.name for key, judge in by_key.items()})
    for key, judge in by_key.items():
        if stems[key] != writing.file_stem(judge.name):
            text = f"Two judges are {judge.name}, so one ({judge.mode}) goes by {stems[key]}."
            emit(Notice(text))
    return {key: f"{JUDGMENTS}/{stem}_{kind}.jsonl" for key, stem in stems.items()}


def _distinct_file_names(names: Mapping[K, str]) -> dict[K, str]:
    """File names that differ even on a case-insensitive file system."""
    stems: dict[K, str] = {}
    for key, name in names.items():
        stem, taken = writing.file_stem(name), {x.lower() for x in stems.values()}
        candidates = [stem, *(f"{stem}-{n}" for n in range(2, len(names) + 2))]
        stems[key] = next(x for x in candidates if x.lower() not in taken)
    return stems
