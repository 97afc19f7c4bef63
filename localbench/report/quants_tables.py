"""The tables of `quants`."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from localbench import wording
from localbench.analysis.divergence import FEWEST_IN_A_CATEGORY
from localbench.analysis.quantization import QuantsRun
from localbench.records import Build, Divergence, DivergenceFigures
from localbench.report import costs
from localbench.report.figures import dashed, kl, percent
from localbench.report.quants_advice import is_base_with_another_cache, part_name
from localbench.report.tables import Table, of_columns, of_rows

UNBEATEN = "•"
# A smaller share is normal: most models have a few odd tensors.
_FALLBACK_WORTH_A_WARNING = 0.1
# An interval whose ends are further apart than this factor says nothing about a KL.
_WIDEST_INTERVAL = 10

Parts = Callable[[Divergence], Mapping[str, DivergenceFigures]]


def fell_back(build: Build) -> bool:
    return (build.fallback_share or 0) >= _FALLBACK_WORTH_A_WARNING


def marks_unbeaten(ladder: QuantsRun) -> bool:
    """In a plain ladder every build is unbeaten, and the mark would say nothing."""
    return any(x.unbeaten is False or x.repository for x in ladder.builds)


def overview(ladder: QuantsRun) -> Table:
    """The base's row has the floor: its divergence from itself."""

    def row(build: Build) -> dict[str, str]:
        is_base, bits = build is ladder.base, build.bits_per_weight
        x = ladder.floor.figures if is_base and ladder.floor else build.divergence
        mark = f" {UNBEATEN}" if build.unbeaten and marks_unbeaten(ladder) else ""
        return {
            "Build": build.name + (" (base, floor)" if x else " (base)") * is_base + mark,
            "Size": wording.size(build.size_bytes) if build.size_bytes else "-",
            "Bits": f"{bits:.1f}" + "*" * fell_back(build) if bits else "-",
            "Memory": wording.size(build.memory_bytes) if build.memory_bytes else "-",
            "Tokens/s": costs.speed(build.tokens_per_second) if build.tokens_per_second else "-",
            "Read": f"{x.questions:,}" if x else "-",
            "Mean KL": _kl(x.kl, x) if x else "-",
            "Median": _kl(x.median if x else None),
            "99%": _kl(x.p99 if x else None),
        }

    return of_rows([row(x) for x in (ladder.base, *ladder.builds) if not x.error])


def details(ladder: QuantsRun) -> Iterator[Table]:
    def row(build: Build, x: Divergence) -> dict[str, str]:
        step = build.against_previous
        return {
            "Build": build.name,
            "KL at most": _kl(build.kl_bound),
            "99%": "-" if x.p99 is None else kl(x.p99, x.p99_interval),
            "Times the next larger": f"{step.ratio:.1f} ({dashed(step.interval, '.1f')})"
            if step
            else "-",
            "Same top": percent(x.same_top_token, x.same_top_token_interval),
        }

    if rows := [row(x, x.divergence) for x in ladder.builds if x.divergence]:
        yield of_rows(rows)


def by_kind_and_position(ladder: QuantsRun, *, in_full: bool) -> Iterator[Table]:
    """A row for each build, or only for those on which the decision turns."""
    shown = ladder.builds if in_full else _deciding(ladder)
    measured = {x.name: x.divergence for x in shown if x.divergence}
    tables: dict[str, Parts] = {"kind": lambda x: x.by_kind, "position": lambda x: x.by_position}
    for subject, parts in tables.items():
        each = [list(parts(x)) for x in measured.values()]
        names = max(each, key=lambda x: len(x), default=[])
        if len(names) > 1:
            rows = [
                [build, *(_kl(parts(x)[n].kl) if n in parts(x) else "-" for n in names)]
                for build, x in measured.items()
            ]
            headings = [x if subject == "position" else part_name(x).capitalize() for x in names]
            yield Table([f"KL by {subject}", *headings], rows)


def by_category(ladder: QuantsRun) -> Iterator[Table]:
    def cell(x: DivergenceFigures | None) -> str:
        if not x:
            return "-"
        is_narrow = x.interval and x.interval[1] <= _WIDEST_INTERVAL * x.interval[0]
        return kl(x.kl, x.interval if is_narrow and x.questions >= FEWEST_IN_A_CATEGORY else None)

    advice = ladder.advice
    builds = (advice.recommended or advice.least_loss, advice.first_damaged)
    parts = {x.name: x.divergence.by_category for x in builds if x and x.divergence}
    if parts and len(names := list(next(iter(parts.values())))) > 1:
        columns = {name: [cell(own.get(x)) for x in names] for name, own in parts.items()}
        yield of_columns({"KL by category": names, **columns})


def _deciding(ladder: QuantsRun) -> Sequence[Build]:
    advice = ladder.advice
    named = [advice.recommended or advice.least_loss, advice.first_damaged, *advice.undecided[-1:]]
    if advice.recommended is ladder.base:
        named.append(advice.least_loss)
    return [x for x in ladder.builds if x in named or is_base_with_another_cache(x, ladder)]


def _kl(value: float | None, figures: DivergenceFigures | None = None) -> str:
    if value is None:
        return "-"
    return "<0.0001" if 0 < value < 1e-4 else kl(value, figures.interval if figures else None)
