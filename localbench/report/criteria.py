"""The criteria of a checklist that each model failed."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from localbench import wording
from localbench.analysis.groups import grouped
from localbench.records import FailedCriterion, ModelResult
from localbench.report.tables import Table

_SHOWN = 5


def tables(results: Sequence[ModelResult]) -> Iterator[Table]:
    """Those failed most often come first, and then those of which the judge was surest."""
    for result in results:
        if not (failed := result.failed_criteria):
            continue
        groups = sorted(
            grouped((x.criterion, x) for x in failed).values(),
            key=lambda own: (-len(own), fmean(x.probability for x in own)),
        )
        caption = f"Criteria that {result.name} failed"
        if len(groups) > _SHOWN:
            caption += f": {_SHOWN} of {len(groups):,}. --json and `localbench report` have all"
        rows = [(wording.one_line(own[0].criterion, 200), _where(own)) for own in groups[:_SHOWN]]
        yield Table(("Criterion", "Failed on"), rows, caption)


def _where(failed: Sequence[FailedCriterion]) -> str:
    first = f"{failed[0].question}, turn {failed[0].turn}"
    return first + f", and {wording.count(len(failed) - 1, 'other turn')}" * (len(failed) > 1)
