"""The data of the conversation browser, which `page.js` reads."""

import base64
import gzip
import json
import re
from collections.abc import Sequence
from typing import Any

from localbench.analysis.losses import merits
from localbench.analysis.scores import ModelRun
from localbench.analysis.signals import judge_scale
from localbench.backends.protocol import Reply
from localbench.grading.symptoms import SYMPTOMS
from localbench.report import trust
from localbench.report.html import privacy, prose
from localbench.store.records import Turn, TurnId
from localbench.suites.script import as_text
from localbench.suites.suite import Question

# A model's texts are adjacent, so the page unpacks only the parts of the models that it shows.
_TEXTS_IN_A_PART = 200


def packed(groups: Sequence[tuple[str, Sequence[ModelRun], bool]]) -> list[str]:
    """The index, then the texts in parts.

    Each group has its title, its runs, and whether the first of them is a base.
    """
    writer = _Writer()
    described = [writer.group(*group) for group in groups]
    texts, size = [(text, prose.render(text)) for text in writer.texts], _TEXTS_IN_A_PART
    index = {"groups": described, "symptoms": SYMPTOMS, "partSize": size}
    return [_pack(index), *(_pack(texts[n : n + size]) for n in range(0, len(texts), size))]


def _pack(data: object) -> str:
    """gzip shrinks it to a quarter, and base64 cannot close the script element that holds it."""
    return base64.b64encode(gzip.compress(json.dumps(data).encode(), 6, mtime=0)).decode()


def _verbatim(text: str) -> str:
    """A code block that nothing in the text can close, so that Markdown leaves it as it is."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return text and f"{fence}\n{text}\n{fence}"


def _asked(question: Question, turn: int, text: str) -> str:
    is_the_users = not question.script or question.before(turn)[-1].content == text
    return text if is_the_users else _verbatim(text)


def _reference(question: Question, turn: int) -> str:
    check = question.check(turn)
    if not (check and (calls := json.loads(check.calls or "[]"))):
        return question.reference(turn)
    lines = (f"{x['name']}({json.dumps(x['arguments'], ensure_ascii=False)})" for x in calls)
    return _verbatim("\n".join(lines))


def _answer(reply: Reply) -> str:
    if reply.unparsed_call:
        return _verbatim(reply.text)
    # The calls come first, where a code block that the text leaves open cannot take them in.
    return "\n\n".join(filter(None, [_verbatim(as_text("", reply.tool_calls)), reply.text]))


class _Writer:
    def __init__(self) -> None:
        self.texts: dict[str, int] = {}
        self._in_texts, self._in_settings = privacy.for_texts(), privacy.for_settings()

    def _text(self, text: str | None) -> int | None:
        """The text's index. Equal texts are stored once, as builds of one model often agree."""
        return self.texts.setdefault(self._in_texts(text), len(self.texts)) if text else None

    def group(self, title: str, runs: Sequence[ModelRun], has_base: bool) -> dict[str, Any]:
        scale, suite = judge_scale(runs[0], None), runs[0].suite
        reach = None if scale.obstacle == "failed audit" else scale.reach
        columns = [self._turns(run, reach) for run in runs]
        conversations = []
        place = {str(question.id): n for n, question in enumerate(suite.questions)}
        for _, sample, name in sorted(
            {(place[x.question], x.sample, x.question) for x in columns[0]}
        ):
            question = suite.question(name)
            turns = [
                {
                    "asked": self._text(_asked(question, number, text)),
                    "reference": self._text(_reference(question, number)),
                    "answers": [own.get(TurnId(name, sample, number)) for own in columns],
                }
                for number, text in enumerate(question.turns, 1)
            ]
            label = name + f", sample {sample + 1}" * (runs[0].samples > 1)
            about = {"id": self._in_texts(label), "category": self._in_texts(question.category)}
            given = [("System message", question.system)] if question.system else []
            given += [("Tools", _verbatim(question.tools_text()))] if question.tools else []
            for asked, answered in question.history:
                given += [("Earlier question", asked), ("Its given answer", answered)]
            before = [(role, self._text(text)) for role, text in given]
            conversations.append({**about, "before": before, "turns": turns})
        return {
            "title": self._in_settings(title),
            "models": [self._in_settings(run.name) for run in runs],
            "hasBase": has_base,
            "grade": trust.grade_name(runs[0].figures),
            "conversations": conversations,
        }

    def _turns(self, run: ModelRun, reach: float | None) -> dict[TurnId, dict[str, Any]]:
        own = merits(run, reach)

        def described(turn: Turn) -> dict[str, Any]:
            found, reply = run.assessments[turn.id], turn.answer and turn.answer.reply
            return {
                "answered": bool(reply),
                "text": self._text(_answer(reply) if reply else None),
                "reasoning": self._text(reply.reasoning if reply else None),
                "score": turn.score,
                "judgment": self._text(turn.judgment.reply.text if turn.judgment else None),
                "failure": turn.failure and self._in_settings(turn.failure),
                "check": found.check,
                "why": found.reason and self._in_texts(found.reason),
                "symptoms": sorted(found.symptoms),
                "merits": own[turn.id],
            }

        return {turn.id: described(turn) for turn in run.turns}
