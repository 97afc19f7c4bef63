"""Results as CSV, with a row for each figure."""

import csv
import io
import re
from collections.abc import Iterator
from typing import Any

from localbench.judge_modes import REWARD
from localbench.records import ModelResult, Results, Score, WinRate
from localbench.report import signals
from localbench.report.pairwise import ALL_OTHERS
from localbench.report.tables import printable

_COLUMNS = (
    *("name", "suite", "judge", "judge_mode", "ranking", "part", "score", "low", "high"),
    *("scored", "total", "failed", "cut_off", "comparable", "judge_trust"),
)
# Where commas are decimal, a spreadsheet starts a new cell at a semicolon.
_FORMULA = re.compile(r"""(?:^|(?<=;))(?=[\s"]*+[-=+@\uff0b\uff0d\uff1d\uff20])""")


def as_csv(results: Results) -> str:
    text = io.StringIO()
    has_rewards = any(model.judge_mode == REWARD for model in results.models)
    writer = csv.DictWriter(text, _COLUMNS + ("reward",) * has_rewards, lineterminator="\n")
    writer.writeheader()
    for model in results.models:
        writer.writerows(_model_rows(model))
    for rate in results.pairwise:
        writer.writerows(_pairwise_rows(rate))
    return text.getvalue()


def _model_rows(model: ModelResult) -> Iterator[dict[str, Any]]:
    grades = {
        "overall": model.grade,
        **{f"turn {turn}": score for turn, score in model.grade_by_turn.items()},
        **{f"category {name}": score for name, score in model.grade_by_category.items()},
    }
    parts = dict(grades)
    if model.checks:
        for part, x in {"overall": model.checks, **signals.parts(model.checks)}.items():
            asked = x.total + x.not_run + x.unanswered
            parts[f"checks {part}"] = Score(x.rate, x.interval, x.total, asked)
    if found := model.long_context:
        for label, rates in (("depth", found.by_depth), ("question", found.by_kind)):
            for name, x in rates.items():
                asked = x.total + x.unanswered
                parts[f"checks {label} {name}"] = Score(x.rate, x.interval, x.total, asked)
    comparable = "" if model.comparable is None else str(model.comparable).lower()
    for part, score in parts.items():
        counts = {"failed": model.failed, "cut_off": model.cut_off} if part == "overall" else {}
        row = _row(model.name, model, part, score) | counts | {"comparable": comparable}
        if model.judge_mode == REWARD and part in grades:
            row["reward"] = row.pop("score")
        yield row


def _pairwise_rows(rate: WinRate) -> Iterator[dict[str, Any]]:
    for name, interval in rate.intervals.items():
        part = f"{name} against {rate.against or ALL_OTHERS}"
        score = Score(getattr(rate, name), interval, rate.decided, rate.total)
        yield _row(rate.model, rate, part, score) | {"failed": rate.failed}


def _row(name: str, result: ModelResult | WinRate, part: str, score: Score) -> dict[str, Any]:
    about = ("suite", "judge", "judge_mode", "ranking", "judge_trust")
    labels = {"name": name, "part": part, **{key: getattr(result, key) or "" for key in about}}
    low, high = score.interval or (None, None)
    figures = {"score": score.score, "low": low, "high": high}
    counts = {"scored": score.scored, "total": score.total}
    return {key: _not_a_formula(text) for key, text in labels.items()} | figures | counts


def _not_a_formula(text: str) -> str:
    return _FORMULA.sub("'", printable(text).replace("\n", " "))
