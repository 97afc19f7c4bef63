"""A suite: its questions, and the prompts that grade their answers."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from itertools import chain, zip_longest
from typing import Any

from localbench.errors import InputError, suggest
from localbench.files import digest
from localbench.language import identify
from localbench.reading.records import keyword
from localbench.suite_names import BUILT_IN
from localbench.suites.checks import Check
from localbench.suites.document import Document
from localbench.suites.script import Step

_DEFAULT_TEMPERATURE = 0.7
_TEMPERATURES = {
    **dict.fromkeys(("extraction", "math", "coding", "reasoning"), 0.0),
    **dict.fromkeys(("stem", "humanities"), 0.1),
}
_LANGUAGE_SAMPLE = 200
# Released suite keys hold these fields of a question even where they are at their defaults.
_ALWAYS_IN_KEY = ("id", "category", "turns", "references", "required_temperature")


def category_name(text: str) -> str:
    """Normalizes a category, so that `Math.` gets the temperature of `math`."""
    return str(keyword(text))


@dataclass(frozen=True)
class Question:
    id: int | str
    category: str
    turns: tuple[str, ...]
    # One for each turn, and empty where a turn has none.
    references: tuple[str, ...] = ()
    required_temperature: float | None = None
    # One for each turn, and None where a turn has none.
    checks: tuple[Check | None, ...] = ()
    system: str = ""
    # The given exchanges before the first turn, each as (user, assistant).
    history: tuple[tuple[str, str], ...] = ()
    # Tool definitions in OpenAI's form. A dict has no hash.
    tools: tuple[dict[str, Any], ...] = field(default=(), hash=False)
    # A code such as "de" or "de_CH", where the file gives one.
    language: str = ""
    # With tools, the whole conversation, which is sent in place of `history` and `turns`.
    script: tuple[Step, ...] = ()
    # The longest answer by default, where a question leaves room for less than the usual.
    max_tokens: int | None = None
    document: Document | None = None
    # For each turn, the yes-or-no questions of a checklist. A good answer earns a yes.
    criteria: tuple[tuple[str, ...], ...] = ()

    @property
    def temperature(self) -> float:
        if self.required_temperature is not None:
            return self.required_temperature
        return _TEMPERATURES.get(self.category, _DEFAULT_TEMPERATURE)

    def reference(self, turn: int) -> str:
        return self.references[turn - 1] if turn <= len(self.references) else ""

    def check(self, turn: int) -> Check | None:
        return self.checks[turn - 1] if turn <= len(self.checks) else None

    def before(self, turn: int) -> tuple[Step, ...]:
        """The script up to that turn's answer."""
        return self.script[: [n for n, x in enumerate(self.script) if x.is_turn][turn - 1]]

    def opening(self) -> list[str]:
        """The system message, tools and given exchanges, each under its role, for a reader."""
        said = [f"SYSTEM:\n{self.system}"] if self.system else []
        said += [f"TOOLS:\n{self.tools_text()}"] if self.tools else []
        for asked, answered in self.history:
            said += [f"USER:\n{asked}", f"ASSISTANT:\n{answered}"]
        return said

    def tools_text(self) -> str:
        return "\n".join(json.dumps(x, ensure_ascii=False) for x in self.tools)

    def content(self) -> dict[str, Any]:
        """What goes into the suite's key. A new field changes that key only where it is set."""
        found = {
            x.name: getattr(self, x.name)
            for x in fields(self)
            if x.name in _ALWAYS_IN_KEY or getattr(self, x.name) != x.default
        }
        if self.checks:
            found["checks"] = [check and check.declared() for check in self.checks]
        if self.tools:
            # As text, because a key ignores the order of a mapping, and a prompt does not.
            found["tools"] = self.tools_text()
        if self.script:
            found["script"] = list(map(asdict, self.script))
        if self.document:
            found["document"] = asdict(self.document)
        return found


@dataclass(frozen=True)
class JudgePrompt:
    system_prompt: str
    prompt_template: str


@dataclass(frozen=True)
class Suite:
    name: str
    questions: tuple[Question, ...]
    # Keyed by FastChat's prompt names. Where one is missing, localbench's own prompt is used.
    judge_prompts: Mapping[str, JudgePrompt] = field(default_factory=dict)
    # Whether this is MT-Bench itself, verified against its checksums.
    official: bool = False
    # Whether it is MT-Bench with localbench's references in place of the wrong ones.
    corrected: bool = False
    # A generated suite's version and seed. Its key rests on these, so it is the same at any size.
    generator: str | None = None

    @cached_property
    def key(self) -> str:
        if self.generator:
            return digest(self.name, self.generator)
        labels = {"name": self.name, "official": self.official, "corrected": self.corrected}
        return digest(labels | self.content())

    def content(self) -> dict[str, Any]:
        return {
            "questions": [question.content() for question in self.questions],
            "judge_prompts": {name: asdict(x) for name, x in self.judge_prompts.items()},
        }

    @property
    def categories(self) -> list[str]:
        return list(dict.fromkeys(question.category for question in self.questions))

    @cached_property
    def original(self) -> dict[str, str]:
        """By each question's id, the id of the first that asks the same, case and spacing aside."""
        first: dict[str, str] = {}

        def asked(x: Question) -> str:
            turns = [" ".join(text.lower().split()) for text in x.turns]
            return repr((turns, x.system, x.history, x.tools))

        return {str(x.id): first.setdefault(asked(x), str(x.id)) for x in self.questions}

    def language_of(self, question: Question) -> str:
        """The language in which the question's answers are read."""
        if question.language or self.generator or self.name in BUILT_IN:
            return question.language or "en"
        return identify("\n".join(question.turns)) or self._usual_language

    @cached_property
    def _usual_language(self) -> str:
        """For a question that is too short to tell: that of three in four others, or English."""
        sample = self.questions[:_LANGUAGE_SAMPLE]
        found = [y for x in sample if (y := x.language or identify("\n".join(x.turns)))]
        if not found:
            texts = (text for x in sample for text in (x.system, *chain(*x.history), *x.turns))
            return identify("\n".join(dict.fromkeys(texts))) or "en"
        [(language, count)] = Counter(found).most_common(1)
        return language if 4 * count >= 3 * len(found) else "en"

    def question(self, identifier: str) -> Question:
        return self._by_id[identifier]

    @cached_property
    def _by_id(self) -> dict[str, Question]:
        return {str(question.id): question for question in self.questions}

    def select(self, categories: Sequence[str] = (), limit: int | None = None) -> list[Question]:
        """Takes a question from each category in turn, so a larger limit only adds questions."""
        wanted = [category_name(category) for category in categories]
        for category in wanted:
            if category not in self.categories:
                raise InputError(
                    f"{self.name} has no category '{category}'. "
                    + suggest(category, self.categories)
                )
        columns: dict[str, list[Question]] = {}
        for question in self.questions:
            if not wanted or question.category in wanted:
                columns.setdefault(question.category, []).append(question)
        spread = chain.from_iterable(zip_longest(*columns.values()))
        return [question for question in spread if question][:limit]
