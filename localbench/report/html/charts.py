"""The charts of a ranking, of win rates, of a comparison and of a model's builds."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from localbench import records
from localbench.analysis.groups import grouped
from localbench.analysis.pairwise import PairwiseRun
from localbench.analysis.scores import ModelRun
from localbench.backends.cost import Cost
from localbench.records import Signal
from localbench.report.html import plots
from localbench.report.html.plots import Mark, Point, Rule, Tone
from localbench.report.pairwise import ALL_OTHERS, best_first

T = TypeVar("T")

_TONES: dict[str | None, Tone] = {"better": "good", "no-worse": "good", "worse": "bad"}
_MOST_PAIRS, _MOST_NAMES = 20, 8
_FLOOR_IN_SIGHT = 30
_INTERVALS = "Bars are 95% intervals."
_BOUNDS = "Bars are the confidence bounds that decide the verdict."


@dataclass(frozen=True)
class Chart:
    title: str
    svg: str
    caption: str
    # The legend: each colour or number in the chart, with its meaning.
    key: Sequence[tuple[Tone | int, str]] = ()
    # Whether it is as tall as two other charts.
    tall: bool = False


def _axis(run: ModelRun, signal: Signal) -> str:
    if signal != "judge":
        return "Checks passed, %"
    return "Reward, on the judge's own scale" if run.has_rewards else "Judge's score, 1 to 10"


def mark(run: ModelRun, signal: Signal, part: int | str | None = None) -> Mark | None:
    """A run's figure: overall, for a turn, or for a category."""
    result = run.figures
    if signal == "judge":
        found = _part(part, result.grade, result.grade_by_turn, result.grade_by_category)
        return Mark(found.score, found.interval) if found and found.score is not None else None
    if not (checks := result.checks):
        return None
    rate = _part(part, checks, checks.by_turn, checks.by_category)
    return _percent(rate.rate, rate.interval) if rate and rate.rate is not None else None


def _part(
    part: int | str | None, overall: T, turns: Mapping[int, T], categories: Mapping[str, T]
) -> T | None:
    if part is None:
        return overall
    return turns.get(part) if isinstance(part, int) else categories.get(part)


def _percent(rate: float, interval: Sequence[float] | None, tone: Tone = "accent") -> Mark:
    return Mark(100 * rate, (100 * interval[0], 100 * interval[1]) if interval else None, tone)


def of_ranking(runs: Sequence[ModelRun], signal: Signal) -> Iterator[Chart]:
    rows = [
        (x.name, [one, Mark(two.value, two.interval, "second")])
        for x in runs
        if (one := mark(x, signal, 1)) and (two := mark(x, signal, 2))
    ]
    if rows:
        key: list[tuple[Tone | int, str]] = [("accent", "Turn 1"), ("second", "Turn 2")]
        svg = plots.ranges(rows, _axis(runs[0], signal))
        yield Chart("Turn 1 against turn 2", svg, _INTERVALS, key, tall=len(rows) > 8)
    yield from _against_cost(runs, signal, "memory", "Memory in a short chat, GB", _memory)
    speed = "Tokens a second, for one user"
    yield from _against_cost(runs, signal, "speed", speed, lambda x: x.tokens_per_second)


def _memory(cost: Cost) -> float:
    """In GB: GPU memory for a model on the GPU, RAM for one on the CPU, or both if it is split."""
    on_gpu = cost.gpu_memory or 0
    return (on_gpu + (cost.ram or 0) * (cost.partly_on_cpu or not on_gpu)) / 1e9


def _against_cost(
    runs: Sequence[ModelRun],
    signal: Signal,
    what: str,
    axis: str,
    amount: Callable[[Cost], float | None],
) -> Iterator[Chart]:
    """Costs from different machines never share a chart."""
    machines = grouped(
        (run.cost.hardware, (run.name, x, y))
        for run in runs
        if run.cost and (x := amount(run.cost)) and (y := mark(run, signal))
    )
    quality = _axis(runs[0], signal)
    for machine, own in machines.items():
        if len(own) > 1:
            points = [Point(x, y, str(n)) for n, (_, x, y) in enumerate(own, 1)]
            wide = max(x.x for x in points) > 8 * min(x.x for x in points)
            yield Chart(
                f"Quality against {what}",
                plots.scatter(points, axis, quality, logarithmic="x" if wide else None),
                f"{_INTERVALS} Measured on {machine or 'their servers'}.",
                [(n, name) for n, (name, _, _) in enumerate(own, 1)],
            )


def of_pairwise(group: Sequence[PairwiseRun]) -> Iterator[Chart]:
    rows = [
        (
            f"{x.model} against {x.against or ALL_OTHERS}",
            [_percent(rate, x.intervals["adjusted_win_rate"])],
        )
        for x in best_first(group)
        if (rate := x.adjusted_win_rate) is not None
    ]
    if rows:
        svg = plots.ranges(rows[:_MOST_PAIRS], "Win rate, %", [Rule(50, "even")])
        rest = f" The table has all {len(rows)}." * (len(rows) > _MOST_PAIRS)
        yield Chart("Win rates", svg, f"{_INTERVALS} A tie counts as half a win.{rest}")


def _tone(candidate: records.Candidate, change: records.Change) -> Tone:
    """No signal of a candidate that did not pass is drawn as a pass."""
    tone = _TONES.get(change.verdict, "muted")
    return "muted" if tone == "good" != _TONES.get(candidate.verdict) else tone


def _of_target(found: records.Comparison) -> Iterator[Chart]:
    best = found.best_checkpoint
    kept = [best.name, *best.tied_with] if best else []
    marks = [
        (x, Mark(loss.difference, loss.bounds, "good" if x.name in kept else "accent"))
        for x in found.candidates
        if x.target and x.target.same_tokens and (loss := x.target.loss)
    ]
    axis, caption = "Change, in nats a token", f"Against {found.base}; lower is better. {_BOUNDS}"
    key: list[tuple[Tone | int, str]] = [("good", "To keep, and its ties")] if kept else []
    curve = [Point(x.step, y) for x, y in marks if x.step is not None]
    if len(curve) > 1:
        svg = plots.scatter(curve, "Training step", axis, [Rule(0)], joined=True)
        yield Chart("Checkpoints: loss on your answers", svg, caption, key)
    if rows := [(x.name, [y]) for x, y in marks if len(curve) < 2 or x.step is None]:
        svg = plots.ranges(rows, axis, [Rule(0)])
        yield Chart("Change in the loss on your answers", svg, caption, key)


def of_comparison(found: records.Comparison) -> Iterator[Chart]:
    yield from _of_target(found)
    for field, title, unit in (
        ("score", "judge's score", "points"),
        ("checks", "checks passed", "percentage points"),
        ("symptoms", "answers with no symptom", "percentage points"),
    ):
        changes: list[tuple[records.Candidate, records.Change]] = [
            (x, change) for x in found.candidates if (change := getattr(x, field))
        ]
        if not changes:
            continue
        title = "judge's reward" if changes[0][1].scale else title
        scale, margin = 1 if field == "score" else 100, changes[0][1].margin
        marks = [
            Mark(scale * x.difference, (scale * low, scale * high), _tone(candidate, x))
            for candidate, x in changes
            for low, high in [x.bounds or x.interval]
        ]
        rules = [Rule(0), *([Rule(-scale * margin, "margin")] if margin else [])]
        bars = _BOUNDS if changes[0][1].bounds else _INTERVALS
        axis, caption = f"Change, in {unit}", f"Against {found.base}. {bars}"
        key: list[tuple[Tone | int, str]] = [
            ("good", "Better or no worse"),
            ("muted", "Undecided"),
            ("bad", "Worse"),
        ]
        marked = [(x, y) for (x, _), y in zip(changes, marks, strict=True)]
        curve = [Point(x.step, y) for x, y in marked if x.step is not None]
        if len(curve) > 1:
            svg = plots.scatter(curve, "Training step", axis, rules, joined=True)
            yield Chart(f"Checkpoints: {title}", svg, caption, key)
        rows = [(x.name, [y]) for x, y in marked if len(curve) < 2 or x.step is None]
        if rows:
            yield Chart(f"Change in {title}", plots.ranges(rows, axis, rules), caption, key)


def of_ladder(ladder: records.Ladder) -> Iterator[Chart]:
    def tone(build: records.Build) -> Tone:
        if build.name == (best.name if best else ladder.recommended):
            return "good"
        return "muted" if build.unbeaten is False else "accent"

    best, builds = ladder.recommended_build, [x for x in ladder.builds if not x.error]
    # The size of a file is the same with every cache.
    has_caches = len({x.kv for x in builds if x.kv}) > 1
    sized = [
        (x, size / 1e9)
        for x in (ladder.base, *builds)
        if (size := x.memory_bytes if has_caches else x.size_bytes)
    ]
    key: list[tuple[Tone | int, str]] = [("good", "Recommended")] if ladder.recommended else []
    points = [
        Point(size, Mark(x.divergence.kl, x.divergence.interval, tone(x)), x.name)
        for x, size in sized
        if x.divergence and x.divergence.kl > 0
    ]
    if points:
        size_axis = f"Memory at {ladder.context:,} tokens, GB" if has_caches else "Size, GB"
        rules = [Rule(ladder.tolerance, "tolerance")]
        caption = f"From {ladder.base.name}; lower is closer. {_INTERVALS}"
        # A floor far below every build would squeeze them all into the top of the chart.
        if ladder.floor and ladder.floor.kl * _FLOOR_IN_SIGHT >= min(x.y.value for x in points):
            rules.append(Rule(ladder.floor.kl, "floor"))
        elif ladder.floor:
            caption += " The floor is far below the chart."
        # Too many names would cover each other, and the table has them all.
        if len(points) > _MOST_NAMES:
            points = [replace(x, label="") if x.y.tone == "muted" else x for x in points]
        beaten = any(x.y.tone == "muted" for x in points)
        svg = plots.scatter(
            points,
            size_axis,
            "KL divergence, in nats a token",
            rules,
            joined=not beaten,
            logarithmic="y",
        )
        others: list[tuple[Tone | int, str]] = [
            ("accent", "No other beats it"),
            ("muted", "A build as small is closer"),
        ]
        yield Chart("Damage against size", svg, caption, key + others * beaten)
    rows = [(x.name, Mark(y, None, tone(x))) for x, _ in sized if (y := x.tokens_per_second)]
    if len(rows) > 1:
        svg = plots.bars(rows, "Tokens a second, for one user")
        yield Chart("Speed", svg, "From a short chat.", key)
