"""A judge: a model, and the scorer that it grades with."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from importlib import import_module
from types import ModuleType

from localbench.backends.protocol import Request
from localbench.backends.requests import key_content, request_key
from localbench.files import digest
from localbench.grading.scorer import Scorer
from localbench.grading.verdicts import verdicts_in_answers
from localbench.judge_modes import JudgeMode
from localbench.models.model import Model
from localbench.suites.catalog import default_prompts
from localbench.suites.suite import Question, Suite

# For questions that belong to no suite, such as the audit's.
NO_SUITE = Suite("", ())


@dataclass(frozen=True)
class JudgeCall:
    request: Request
    # Its judgment is stored under this.
    key: str
    # The verdicts that the answers gave themselves.
    planted: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Judge:
    model: Model
    mode: JudgeMode
    # Whether it chooses between two answers, rather than grading one.
    pairwise: bool = False

    @property
    def _module(self) -> ModuleType:
        return import_module(f"localbench.grading.scorers.{self.mode}")

    @cached_property
    def scorer(self) -> Scorer:
        scorer: Scorer = self._module.create(self.model, self.pairwise)
        return scorer

    @cached_property
    def key(self) -> str:
        """Verdicts are comparable where this is the same."""
        blank, kind = Question(0, "", ("",)), "pair-" * self.pairwise + self.mode
        prompts = [asdict(x) for name, x in default_prompts().items() if name.startswith(kind)]
        request = self.scorer.request(NO_SUITE, blank, [""], [""] * self.pairwise)
        version = [self._module.version()] if hasattr(self._module, "version") else []
        return digest(self.model.fingerprint, self.mode, key_content(request), prompts, *version)

    def call(
        self, suite: Suite, question: Question, answers: Sequence[str], rival: Sequence[str] = ()
    ) -> JudgeCall:
        request = self.scorer.request(suite, question, answers, rival)
        key = digest(self.mode, request_key(self.model, request))
        return JudgeCall(request, key, verdicts_in_answers([*answers, *rival]))
