"""Writing results as the rows of FastChat's files."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from localbench.fastchat.rows import FAILED
from localbench.files import digest
from localbench.grading.prompts import prompt_name
from localbench.judge_modes import REWARD
from localbench.store.database import Store
from localbench.store.records import Evaluation, Matchup, Pair, Participant, Stored, Turn, TurnId
from localbench.suites.readers import NAME_FILE
from localbench.suites.suite import Question, Suite

Json = dict[str, Any]

# On Windows these name devices, in any folder and with any extension.
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\.|$)", re.I)


def file_stem(name: str) -> str:
    """A file name for a model that is valid on any system and cannot leave its folder."""
    stem = re.sub(r'[<>:"\\|?*\x00-\x1f\x7f-\x9f]', "-", name.replace("/", "__")).strip(". ")
    # File systems count bytes.
    stem = stem.encode(errors="ignore")[:150].decode(errors="ignore").strip(". ")
    return f"_{stem}" if _DEVICE.match(stem) else stem or "model"


def as_lines(rows: Iterable[Json]) -> bytes:
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def suite_files(suite: Suite) -> dict[str, bytes]:
    files = {
        NAME_FILE: json.dumps({"suite": suite.name}).encode() + b"\n",
        "question.jsonl": as_lines(map(_question, suite.questions)),
    }
    references = [
        {"question_id": x.id, "model_id": "gpt-4", "choices": [{"index": 0, "turns": x.references}]}
        for x in suite.questions
        if x.references
    ]
    prompts = [
        {"name": name, "type": "pairwise" if name.startswith("pair") else "single", **vars(prompt)}
        | {"output_format": "[[A]]" if name.startswith("pair") else "[[rating]]"}
        for name, prompt in suite.judge_prompts.items()
    ]
    # FastChat looks for the references under its default judge's name.
    optional = {"reference_answer/gpt-4.jsonl": references, "judge_prompts.jsonl": prompts}
    return files | {name: as_lines(rows) for name, rows in optional.items() if rows}


def _question(question: Question) -> Json:
    row: Json = {"question_id": question.id, "category": question.category, "turns": question.turns}
    if question.required_temperature is not None:
        row["required_temperature"] = question.required_temperature
    content = question.content()
    if question.criteria:
        row["judge_criteria"] = question.criteria
    return row | {
        x: content[x] for x in ("checks", "system", "history", "language") if x in content
    }


def answer_rows(
    name: str, evaluation: Evaluation, suite: Suite, answers: Mapping[TurnId, Stored | None]
) -> Iterator[Json]:
    """`answers` has None for a turn that was asked for and has no answer."""
    samples = {turn.question: turn.sample + 1 for turn in sorted(answers)}
    for question in suite.questions:
        numbers = range(1, len(question.turns) + 1)
        choices = [
            [answers.get(TurnId(str(question.id), sample, turn)) for turn in numbers]
            for sample in range(samples.get(str(question.id), 0))
        ]
        if not choices:
            continue
        texts = [[x.reply.text if x else FAILED for x in choice] for choice in choices]
        extras = [
            [{"reasoning": x.reply.reasoning, "cut_off": x.reply.cut_off} for x in choice if x]
            for choice in choices
        ]
        yield {
            "question_id": question.id,
            "answer_id": digest(name, question.id, texts)[:22],
            "model_id": name,
            "choices": [{"index": index, "turns": turns} for index, turns in enumerate(texts)],
            "tstamp": _timestamp(choices[0][0]),
            "localbench": {"name": name, "max_tokens": evaluation.max_tokens, "turns": extras},
        }


def single_rows(
    name: str, stem: str, judge: Participant, suite: Suite, turns: Sequence[Turn], store: Store
) -> Iterator[Json]:
    """A row for each choice, since FastChat's own reader takes no list of scores."""
    judge = _with_export_key(judge, suite, [turn.judgment for turn in turns])
    for turn in turns:
        if turn.judgment or turn.error:
            row, score = _judgment(judge, suite, turn.id, [name], [turn.judgment]), turn.score
            # FastChat would print a reward as a score from 1 to 10.
            if judge.mode == REWARD:
                row["localbench"]["reward"], score = score, None
            yield row | {
                "model": stem,
                "user_prompt": _prompt(turn.judgment, store),
                "judgment": turn.judgment.reply.text if turn.judgment else FAILED,
                "score": -1 if score is None else score,
            }


def pair_rows(
    names: Sequence[str],
    stems: Sequence[str],
    matchup: Matchup,
    suite: Suite,
    pairs: Sequence[Pair],
    store: Store,
) -> Iterator[Json]:
    judge = _with_export_key(matchup.judge, suite, [game for pair in pairs for game in pair.games])
    for pair in pairs:
        if not (any(pair.games) or pair.error):
            continue
        row = _judgment(judge, suite, pair.id, names, pair.games)
        row |= {"model_1": stems[0], "model_2": stems[1]}
        for number, (game, outcome) in enumerate(zip(pair.games, pair.outcomes, strict=True), 1):
            winners = {"win": "model_1", "loss": "model_2", "tie": "tie", None: "error"}
            row[f"g{number}_winner"] = winners[outcome]
            row[f"g{number}_user_prompt"] = _prompt(game, store)
            row[f"g{number}_judgment"] = game.reply.text if game else FAILED
        yield row


def _with_export_key(
    judge: Participant, suite: Suite, judgments: Sequence[Stored | None]
) -> Participant:
    """The judge, with a key that also covers its prompts and the versions that were served."""
    if judge.imported:
        return judge
    served = sorted({found.reply.served_by or "" for found in judgments if found})
    prompts = {name: vars(prompt) for name, prompt in suite.judge_prompts.items()}
    return replace(judge, key=digest(judge.key, served, prompts))


def _judgment(
    judge: Participant,
    suite: Suite,
    turn: TurnId,
    names: Sequence[str],
    games: Sequence[Stored | None],
) -> Json:
    question = suite.question(turn.question)
    return {
        "question_id": question.id,
        "judge": [judge.name, prompt_name(question, turn.turn, pairwise=len(games) > 1)],
        "turn": turn.turn,
        "tstamp": _timestamp(games[0]),
        "localbench": {
            "names": names,
            "judge_key": judge.key,
            "mode": judge.mode,
            "caveat": judge.caveat,
            "choice": turn.sample,
            "failures": [game and game.verdict and game.verdict.reason for game in games],
            "reasoning": [game.reply.reasoning if game else "" for game in games],
            "probabilities": [dict(game.reply.probabilities) if game else {} for game in games],
        },
    }


def _prompt(judgment: Stored | None, store: Store) -> str:
    return store.request(judgment).messages[-1].content if judgment else ""


def _timestamp(stored: Stored | None) -> float | None:
    return datetime.fromisoformat(stored.created).timestamp() if stored and stored.created else None
