"""A cache of checks and symptoms, keyed by the answers and by the code that assesses them."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import localbench
from localbench.analysis.assessments import Assessment, CodeTestResults, assess
from localbench.backends.protocol import Reply
from localbench.files import digest, recall, remember
from localbench.grading.checks.conditions import TOO_SLOW
from localbench.models.hardware import installed_version
from localbench.store.records import Turn, TurnId
from localbench.suites.suite import Suite

_TOPIC = "assessments"
_SOURCES = ("grading/**/*.py", "suites/*.py", "language.py", "analysis/assessments.py")
_LIBRARIES = ("jsonschema", "regex", "babel", "py3langid", "unicode-rbnf")


def _source_hash() -> str:
    """Hashing the source lets an improved check correct old results, with no version to raise."""
    package = Path(localbench.__file__).parent
    paths = sorted(path for pattern in _SOURCES for path in package.glob(pattern))
    versions = [localbench.__version__, *map(installed_version, _LIBRARIES)]
    return digest(versions, [path.read_text("utf-8") for path in paths])


# Computed at import, since an upgrade may replace the files during a run.
_CODE = _source_hash()


def _said(reply: Reply) -> object:
    calls = [(x.name, x.arguments) for x in reply.tool_calls]
    return reply.text, reply.cut_off, calls, reply.unparsed_call, bool(reply.raw)


def cached_assessments(
    suite: Suite, turns: Sequence[Turn], code_tests: CodeTestResults
) -> dict[TurnId, Assessment]:
    answers = [(*vars(x.id).values(), x.answer and _said(x.answer.reply)) for x in turns]
    key = digest(_CODE, suite.key, answers, code_tests)
    with suppress(TypeError, ValueError):
        return {
            TurnId(*turn): Assessment(check, reason, frozenset(symptoms), fault)
            for turn, check, reason, symptoms, fault in recall(_TOPIC, key)
        }
    found = assess(suite, turns, code_tests)
    rows = [
        ([*vars(k).values()], x.check, x.reason, [*x.symptoms], x.fault) for k, x in found.items()
    ]
    # A check that timed out may pass on a less busy machine.
    if all(x.reason != TOO_SLOW for x in found.values()):
        remember(_TOPIC, key, rows)
    return found
