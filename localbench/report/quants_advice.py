"""What `quants` concludes, in sentences. The first is the recommendation."""

from collections.abc import Iterator

from localbench import wording
from localbench.analysis.divergence import FEWEST_IN_A_CATEGORY, most_divergent_categories
from localbench.analysis.quantization import QuantsRun, lost_categories
from localbench.analysis.tolerance import ENOUGH_QUESTIONS, is_beyond, is_closer
from localbench.analysis.validity import more_questions
from localbench.records import Build, DivergenceFigures
from localbench.report import evidence
from localbench.report.comparison_details import LABELS
from localbench.report.figures import kl
from localbench.suite_names import LANGUAGES, LONG, TOOLS

_KINDS = {TOOLS: "tool calls", LANGUAGES: "other languages", LONG: "long inputs"}
_NAMED = 3
# A generated document leaves room for its answer, so it never quite fills the context.
_FILLED = 0.85


def part_name(name: str) -> str:
    """A kind, or a range of positions, in words."""
    return f"tokens {name}" if name[0].isdigit() else _KINDS.get(name, name)


def conclusion(ladder: QuantsRun) -> Iterator[str]:
    if ladder.problems:
        first, *others = evidence.explained(ladder.problems)
        yield f"No build of {ladder.name} is recommended. {first}"
        yield from others
        return
    yield _decision(ladder)
    yield from _exceptions(ladder)
    yield from _earlier_estimate(ladder)
    yield from _floor(ladder)
    yield from _least_loss(ladder)
    yield from _damage(ladder)
    yield from _undecided(ladder)
    yield from _limits(ladder)


def _within(ladder: QuantsRun) -> str:
    return f"within the tolerance (KL {ladder.tolerance:g})"


def _room(ladder: QuantsRun) -> str:
    return f"{wording.size(ladder.memory)} at {ladder.context:,} tokens"


def _decision(ladder: QuantsRun) -> str:
    best, nearest, within = ladder.advice.recommended, ladder.advice.least_loss, _within(ladder)
    if best:
        keep = f"Keep {best.name} ({wording.size(best.size_bytes or 0)})"
        keep += " provisionally" * ladder.provisional
        if exceptions := ladder.exceptions(best):
            clear = any(x.kl > ladder.tolerance for x in exceptions.values())
            names = wording.listed(list(map(part_name, exceptions)))
            keep += f", except {'' if clear else 'perhaps '}for {names}"
        if best is ladder.base:
            return f"{keep}: no smaller build is shown to be {within}."
        quality = within if best.divergence else "shown to be no worse"
        return (
            f"{keep}: the smallest build that fits {wording.size(ladder.memory)} and is "
            f"{quality}, on {_evidence(ladder, best)}."
        )
    if nearest and nearest.divergence:
        return (
            f"No build that fits {_room(ladder)} is shown to be {within}. The nearest is "
            f"{nearest.name}, at KL {kl(nearest.divergence.kl, None)}."
            + " A smaller model may serve better."
            * is_beyond(nearest.divergence, ladder.tolerance)
        )
    if any(x.fits and (x.divergence or x.verdict) for x in ladder.builds):
        return f"No build that fits {_room(ladder)} is shown to be {within}."
    return f"No build that could be measured against the base fits {_room(ladder)}."


def _evidence(ladder: QuantsRun, build: Build) -> str:
    found = build.divergence
    count = found.questions if found else ladder.questions
    subject = wording.listed(list(map(part_name, found.by_kind))) if found else ""
    read = f"{count:,} conversations of {subject or ladder.suite.name}"
    if not ladder.author:
        read = f"{count:,} windows of your text"
    return read + (f", at up to {found.longest:,} tokens" if found and found.longest else "")


def _exceptions(ladder: QuantsRun) -> Iterator[str]:
    best = ladder.advice.recommended
    if not (best and (exceptions := ladder.exceptions(best))):
        return

    def figure(x: DivergenceFigures) -> str:
        if x.questions >= FEWEST_IN_A_CATEGORY:
            return kl(x.kl, x.interval)
        unit = "conversation" if ladder.author else "window"
        return f"{kl(x.kl, None)} (only {wording.count(x.questions, unit)})"

    figures = [f"{figure(x)} on {part_name(name)}" for name, x in exceptions.items()]
    larger = [x for x in ladder.builds if x.fits and ladder.size(x) > ladder.size(best)]
    safer = [x for x in larger if x.within_tolerance and not ladder.exceptions(x)]
    remedy = ""
    if other := min(safer, key=ladder.size, default=None):
        short = ", on a short reading" * ladder.run_of(other).is_short
        remedy = f" {other.name} has no such exception{short}."
    yield f"Its KL is {wording.listed(figures)}.{remedy}"


def _earlier_estimate(ladder: QuantsRun) -> Iterator[str]:
    """The first release, which stored no percentiles, left out the unlikely tokens' divergence."""
    measured = {x.name: x.divergence for x in ladder.builds if x.divergence}
    if old := [name for name, x in measured.items() if x.median is None]:
        rivals = " and the other builds" * (len(old) < len(measured))
        yield (
            f"The KL of {wording.listed(old)} was stored by version 0.1.0, whose estimate is up to "
            f"18% lower, so it looks too good against the tolerance{rivals}. --rerun measures anew."
        )


def _floor(ladder: QuantsRun) -> Iterator[str]:
    if ladder.floor and ladder.unreachable:
        yield (
            f"The tolerance is unreachable: under another batching, {ladder.base.name} diverges "
            f"from itself by {kl(ladder.floor.figures.kl, None)}. Raise --tolerance above that."
        )
    if same := [x.name for x in ladder.builds if x.indistinguishable]:
        verb = "is" if len(same) == 1 else "are"
        yield f"{wording.some(same, _NAMED)} {verb} indistinguishable from {ladder.base.name}."


def _least_loss(ladder: QuantsRun) -> Iterator[str]:
    least = ladder.advice.least_loss
    if not (ladder.has_caches and least and (own := ladder.run_of(least).divergence)):
        return
    rivals = ((x, ladder.run_of(x).divergence) for x in ladder.builds if x.fits and x is not least)
    tied = [x.name for x, theirs in rivals if theirs and not is_closer(own, theirs)]
    cache = "" if ladder.run_of(least).has_other_cache else " with its usual cache"
    yield (
        f"Within {_room(ladder)}{', apart from the base itself' * bool(ladder.base.fits)}, "
        f"{least.name}{cache} loses least, at KL {kl(own.figures.kl, None)}."
        + f" This run cannot tell it from {wording.some(tied, _NAMED)}."
        * bool(tied)
    )


def _damage(ladder: QuantsRun) -> Iterator[str]:
    """Where the damage starts, and each build that something other than its KL rules out."""
    best, first = ladder.advice.recommended, ladder.advice.first_damaged
    if first and best and (first.size_bytes or 0) >= (best.size_bytes or 0):
        yield f"{first.name} is no smaller, yet damaged{_where(first, ladder)}."
    elif first:
        yield f"The damage starts at {first.name}{_where(first, ladder)}."
    for build in ladder.builds:
        is_too_far = is_beyond(build.divergence, ladder.tolerance)
        if build.problems:
            problem = build.problems[0]
            yield f"{build.name} is ruled out. {problem.cause} {problem.remedy}"
        elif not (build is first or is_too_far) and (losses := list(_losses(build))):
            yield f"{build.name} is ruled out: it is {'; '.join(losses)}."
        elif is_too_far and is_base_with_another_cache(build, ladder):
            yield f"A {build.kv} cache is beyond the tolerance by itself."


def is_base_with_another_cache(build: Build, ladder: QuantsRun) -> bool:
    same = (build.level, build.repository) == (ladder.base.level, ladder.base.repository)
    return same and ladder.run_of(build).has_other_cache


def _losses(build: Build) -> Iterator[str]:
    is_worse = build.verdict == "worse"
    if is_worse:
        yield f"worse on {' and '.join(LABELS[x].lower() for x in build.decided_by or ())}"
    if names := sorted({block.category or "" for block in lost_categories(build)}):
        yield f"clearly {'so' if is_worse else 'worse'} in {wording.some(names, _NAMED)}"


def _where(build: Build, ladder: QuantsRun) -> str:
    found, measured = list(_losses(build)), ladder.run_of(build).divergence
    if measured and (highest := most_divergent_categories(measured)):
        found.append(f"its divergence is highest in {wording.listed(highest[:_NAMED])}")
    return "".join(f"; {x}" for x in found)


def _undecided(ladder: QuantsRun) -> Iterator[str]:
    if not (undecided := [x for x in ladder.advice.undecided if x.divergence or x.verdict]):
        return
    names = [
        x.name + (f" (its KL could be {kl(x.kl_bound, None)})" if x.kl_bound else "")
        for x in undecided
    ]
    remedy = f" {more.capitalize()} may." if (more := _more_evidence(ladder)) else ""
    yield f"This run cannot decide on {wording.some(names, _NAMED)}.{remedy}"


def _more_evidence(ladder: QuantsRun) -> str | None:
    if ladder.author:
        return more_questions(ladder.author)
    if ladder.questions < len(set(ladder.suite.original.values())):
        return "a higher --limit"
    # A text gives no more windows than make a full reading.
    return "a longer text" if ladder.provisional else None


def _limits(ladder: QuantsRun) -> Iterator[str]:
    """What the recommendation does not rest on."""
    if ladder.provisional:
        yield (
            f"This is provisional: rare, large divergences can be missed in fewer than "
            f"{ENOUGH_QUESTIONS} {'conversations' if ladder.author else 'windows'}."
        )
    longest = max((x.divergence.longest or 0 for x in ladder.builds if x.divergence), default=0)
    missing = [f"{part_name(kind)} ({why})" for kind, why in ladder.not_measured.items()]
    if longest and longest < _FILLED * ladder.context:
        missing.append(f"contexts from {longest + 1:,} to {ladder.context:,} tokens")
    if missing:
        yield f"Not measured: {'; '.join(missing)}."
