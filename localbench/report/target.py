"""`compare --target`: what each candidate learned, joined to what it lost on the suites."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from localbench import wording
from localbench.analysis.checkpoints import checkpoint_to_keep
from localbench.analysis.comparison import distinct_causes
from localbench.analysis.signals import PASSING
from localbench.analysis.target import TargetRuns, loss_verdict
from localbench.records import Candidate, Comparison, PairedMeans, Target
from localbench.report.comparison import cause_lines, label
from localbench.report.figures import signed
from localbench.report.summary import Summary
from localbench.report.tables import Section, Table, of_columns, of_rows

_NAMED = 3
# What a candidate does on the target: in a sentence, and in a table.
_GAINS = {
    "learned": ("learned the task", "learned"),
    "loss better": ("predicts your answers better", "predicts better"),
    "loss worse": ("predicts your answers worse", "predicts worse"),
    "worse": ("does worse on your conversations", "worse"),
    "blocked": ("cannot pass on your conversations", "blocked"),
    "kept": ("is no worse on your conversations", "no worse"),
    "same": ("shows no gain on your conversations", "no gain shown"),
    "unknown": ("may or may not have learned the task", "cannot tell"),
}


def with_targets(
    summary: Summary[Comparison],
    targets: Sequence[TargetRuns],
    checkpoints: Collection[str],
    *,
    was_asked: bool,
) -> Summary[Comparison]:
    """`summary` is that of the suites, or of the target itself if they were never asked."""
    on_suites = summary.record
    candidates = [_joined(*pair) for pair in zip(on_suites.candidates, targets, strict=True)]
    passing = [
        target
        for found, target in zip(candidates, targets, strict=True)
        if found.name in checkpoints and found.verdict in PASSING
    ]
    record = replace(
        on_suites,
        json=None,  # type: ignore[arg-type]
        candidates=candidates,
        best_checkpoint=checkpoint_to_keep(passing),
    )
    if len(candidates) == 1:
        top = _of_one(record, on_suites.candidates[0], targets[0], was_asked=was_asked)
    else:
        top = _of_several(record, on_suites, targets, checkpoints, was_asked=was_asked)
    said = {*top.lead, *top.notes}

    def below(sections: Sequence[Section]) -> list[Section]:
        """Without what the top says. The suites alone must not name a best checkpoint."""
        return [
            replace(
                x,
                lead=[y for y in x.lead if y not in said and not y.startswith("Best checkpoint")],
                notes=[y for y in x.notes if y not in said],
            )
            for x in sections
        ]

    generated = [max((x.generated.base for x in targets), key=lambda run: len(run.turns))]
    joined = replace(
        summary,
        record=record,
        headline=top.title,
        sections=[top, *below(summary.sections)],
        brief=[top, *below(summary.brief if was_asked else ())],
        target_runs=[*generated, *(x.generated.candidate for x in targets)] * was_asked,
        parts=(),
    )
    if not summary.parts:
        return joined
    # In a report, the overall verdict comes first, and then each suite's own.
    own = [replace(x, headline=x.headline.replace("On ", "Only on ", 1)) for x in summary.parts]
    own = [replace(x, sections=below(_without_overall(x.sections))) for x in own]
    overall = replace(joined, sections=joined.sections[:2], runs=joined.target_runs, target_runs=())
    return replace(joined, parts=[overall, *own])


def _without_overall(sections: Sequence[Section]) -> list[Section]:
    first, *rest = sections
    return [replace(first, lead=first.lead[1:]), *rest]


def _joined(found: Candidate, runs: TargetRuns) -> Candidate:
    """A loss on the target counts against a candidate, and a gain there excuses nothing."""
    target, generated = runs.record, runs.generated
    found = replace(
        found,
        target=target,
        # The last look at an export has seen all the evidence.
        causes=found.causes
        if found.export
        else distinct_causes([*found.causes, *generated.causes]),
        problems=list(dict.fromkeys([*found.problems, *runs.faults])),
    )
    verdict = "worse" if target.verdict == "worse" else "inconclusive"
    if not target.blocks or found.verdict in ("worse", verdict):
        return found
    reason = f"On your conversations: {target.reason}"
    return replace(found, verdict=verdict, decided_by=[], reason=reason, follow_up=None)  # type: ignore[arg-type]


def _gain(runs: TargetRuns) -> tuple[str, str]:
    target = runs.record
    if target.learned:
        return _GAINS["learned"]
    if target.verdict == "worse":
        return _GAINS["loss worse" if target.decided_by == ["loss"] else "worse"]
    if target.blocks:
        return _GAINS["blocked"]
    if runs.generated.export and target.verdict in PASSING:
        return _GAINS["kept"]
    if loss_verdict(runs.loss) == "better":
        return _GAINS["loss better"]
    return _GAINS["same" if runs.could_show_gain else "unknown"]


def _of_one(
    record: Comparison, on_suites: Candidate, runs: TargetRuns, *, was_asked: bool
) -> Section:
    [found], target = record.candidates, runs.record
    title = f"{found.name} is worse than {record.base}: its answers are broken."
    if not runs.generated.is_broken:
        outcome = "is worse than" if found.verdict == "worse" else "cannot pass against"
        title = f"{found.name} {outcome} {record.base}."
    notes = [_NOT_ASKED]
    if was_asked:
        is_gain = _gain(runs) in (_GAINS["learned"], _GAINS["loss better"], _GAINS["kept"])
        joint = "and" if is_gain == (on_suites.verdict in PASSING) else "but"
        # Of several suites, only those that bear the verdict out are named.
        suites = [
            x.suite for x in record.suites or () if x.candidates[0].verdict == on_suites.verdict
        ]
        against = f"{record.base} on {wording.listed(suites or [record.suite])}"
        lost = f"is {on_suites.verdict.replace('-', ' ')} than {against}"
        if on_suites.verdict == "inconclusive":
            lost = f"is not shown to be as good as {against}"
        title, notes = f"{found.name} {_gain(runs)[0]}, {joint} {lost}.", []
    rows = list(_rows(target))
    lead = [*cause_lines(found), *filter(None, [target.reason])]
    return Section(title, [of_rows(rows)] if rows else [], notes, lead)


_NOT_ASKED = "It stopped there, so what was forgotten has not been measured."


def _rows(target: Target) -> Iterator[dict[str, str]]:
    heading = f"Your {wording.count(target.conversations, 'conversation')}"

    def row(name: str, x: PairedMeans, form: str = ".3f", places: int = 3) -> dict[str, str]:
        scale = 100 if form.endswith("%") else 1
        ends = " to ".join(signed(scale * end, places) for end in x.interval or ())
        return {
            heading: name + f", on {x.conversations:,}" * (x.conversations < target.conversations),
            "Base": format(x.base, form),
            "Candidate": format(x.candidate, form),
            "Change (95% interval)": signed(scale * x.difference, places)
            + f" ({ends})" * bool(ends),
        }

    if target.matches:
        yield row("Answers that match", target.matches, ".0%", 0)
    if target.score:
        yield row(f"Judge's {target.score.scale or 'score'}", target.score, ".2f", 2)
    if target.loss and target.same_tokens:
        yield row("Loss, nats a token", target.loss)
    elif target.bits_per_byte:
        yield row("Bits per byte", target.bits_per_byte)
    if target.end_of_turn:
        yield row("End of turn, nats", target.end_of_turn)


def _of_several(
    record: Comparison,
    on_suites: Comparison,
    targets: Sequence[TargetRuns],
    checkpoints: Collection[str],
    *,
    was_asked: bool,
) -> Section:
    candidates = record.candidates
    passed = sum(found.verdict in PASSING for found in candidates)
    title = (
        f"Of {len(candidates)} candidates against {record.base}, "
        f"{sum(x.record.learned for x in targets) or 'none'} learned the task, and "
        f"{passed or 'none'} {'pass' if passed > 1 else 'passes'}."
    )
    lead = list(_advice_on_checkpoints(record, targets)) if checkpoints else []
    table = _overview(candidates, on_suites if was_asked else None, targets)
    notes = ["The bounds hold for all the candidates together."] * any(
        "bounds" in x for x in table.header
    )
    faulty = [x for x in candidates if not was_asked or any(y.blocks for y in x.causes)]
    lead += [f"{label(x)}: {line}" for x in faulty[:_NAMED] for line in cause_lines(x)]
    notes += [_NOT_ASKED] * (not was_asked)
    blocked = [x for x in candidates if x.target and x.target.blocks and x.target.reason]
    notes += [f"{label(x)}: {x.target.reason}" for x in blocked[:_NAMED] if x.target]
    return Section(title, [table], notes, lead)


def _advice_on_checkpoints(record: Comparison, targets: Sequence[TargetRuns]) -> Iterator[str]:
    if not (best := record.best_checkpoint):
        yield "No checkpoint is shown to have lost nothing, so none is named to keep."
        return
    [runs] = (x for x in targets if x.generated.candidate.name == best.name)
    rivals = sum(x.verdict in PASSING for x in record.candidates) > 1
    place = "is the best of those that pass" if rivals else "is the only one that passes"
    yield f"Keep {best.name}: it {_gain(runs)[0]}, and {place}."
    if best.tied_with:
        labels = [label(x) for x in record.candidates if x.name in best.tied_with]
        yield f"This run cannot tell it from {wording.some(labels, _NAMED)}."


def _overview(
    candidates: Sequence[Candidate], on_suites: Comparison | None, targets: Sequence[TargetRuns]
) -> Table:
    records = [x.record for x in targets]
    columns = {"Candidate": list(map(label, candidates)), "Target": [_gain(x)[1] for x in targets]}
    if any(x.matches for x in records):
        columns["Match"] = [f"{x.matches.candidate:.0%}" if x.matches else "-" for x in records]
    losses = [x.loss if x.same_tokens else None for x in records]
    if any(losses):
        columns["Loss change (bounds)"] = [_with_bounds(x) if x else "-" for x in losses]
    if on_suites:
        own = on_suites.candidates
        if any(x.checks for x in own):
            checks = [signed(100 * x.checks.difference, 1) if x.checks else "-" for x in own]
            columns[f"Checks on {on_suites.suite}"] = checks
    return of_columns(columns | {"Verdict": [str(x.verdict) for x in candidates]})


def _with_bounds(x: PairedMeans) -> str:
    ends = " to ".join(signed(end, 2) for end in x.bounds or ())
    return signed(x.difference, 2) + f" ({ends})" * bool(ends)
