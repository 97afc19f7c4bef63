"""What the stages of one command share: the store, events, the judge's budget and failures."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import uuid4

from localbench.backends.cost import Cost
from localbench.backends.protocol import Reply
from localbench.errors import LocalbenchError
from localbench.events import Abandoned, Charge, Emit, Event, Notice
from localbench.models.config import Config, load_config
from localbench.models.model import Model, Spec
from localbench.models.specs import parse_spec
from localbench.pipeline.config import ModelOptions, RunConfig
from localbench.pipeline.reuse import ReusePolicy
from localbench.pipeline.spending import Spending
from localbench.store.database import Store, open_store


@dataclass
class JudgeUsage:
    """The judge's calls and tokens in this command, and the cap on its calls."""

    cap: int | None = None
    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    # Those of `prompt_tokens` that came from the engine's cache, if it reports them.
    cached_tokens: int = 0

    @property
    def calls_left(self) -> int | None:
        return None if self.cap is None else self.cap - self.calls

    def add_tokens(self, reply: Reply) -> None:
        self.prompt_tokens += reply.prompt_tokens or 0
        self.completion_tokens += reply.completion_tokens or 0
        self.cached_tokens += reply.cached_tokens or 0


class Context(ExitStack):
    """The store is read-only at first, so that bad input and dry runs leave no results folder."""

    def __init__(self, config: RunConfig, emit: Emit) -> None:
        super().__init__()
        self.config, self._emit = config, emit
        # For the keys of results that hold only within this command.
        self.id = uuid4().hex
        self.spending = Spending()
        self.usage = JudgeUsage(config.max_judge_calls)
        self.reuse = ReusePolicy(config.rerun)
        # Whether --max-judge-calls left some grades undone.
        self.out_of_judge_calls = False
        # The error that ended a model's work, by its name.
        self.failed: dict[str, LocalbenchError] = {}
        # The error that ended all the work, if there was one.
        self.stopped_by: list[LocalbenchError] = []
        # By the model's name, so that its speed is probed once, however often it loads.
        self.costs: dict[str, Cost] = {}
        self._warned: set[str] = set()

    def __exit__(self, *details: Any) -> bool | None:
        # However the command ends, since the money is spent either way.
        for line in self.spending.describe():
            self.say(line)
        return super().__exit__(*details)

    def emit(self, event: Event) -> None:
        """Each distinct warning is said once."""
        if isinstance(event, Charge):
            self.spending.add(event)
        elif not (isinstance(event, Notice) and event.warning):
            self._emit(event)
        elif event.text not in self._warned:
            self._warned.add(event.text)
            self._emit(event)

    @cached_property
    def store(self) -> Store:
        return self.enter_context(open_store(self.config.results, create=False))

    def open_for_writing(self) -> None:
        self.close()
        self.store = self.enter_context(open_store(self.config.results, create=True))

    @cached_property
    def models_file(self) -> Config:
        return load_config(self.config.config)

    def parse_spec(self, text: str, options: ModelOptions | None = None) -> Spec:
        """Without `options`, the spec gets those that the user set for the models."""
        options = self.config.options_for_models if options is None else options
        trusted = self.config.trust_remote_code
        return parse_spec(text, self.models_file, options, trust_remote_code=trusted)

    def say(self, text: str) -> None:
        self.emit(Notice(text))

    def warn(self, text: str) -> None:
        self.emit(Notice(text, warning=True))

    @property
    def errors(self) -> list[LocalbenchError]:
        return list(dict.fromkeys([*self.failed.values(), *self.stopped_by]))

    @contextmanager
    def keeping_finished_work(self) -> Iterator[None]:
        """An error ends the block but not the command, which then reports what was finished."""
        try:
            yield
        except LocalbenchError as error:
            self.stopped_by.append(error)

    @contextmanager
    def running(self, model: Model, *, required: bool, say_why: bool = False) -> Iterator[None]:
        """Records a model's failure. The work goes on without the model, unless it is required."""
        try:
            yield
        except LocalbenchError as error:
            self.failed[model.name] = error
            self.emit(Abandoned(model.name))
            if required:
                raise
            self.warn(f"{model.name} failed; going on without it." + f" {error}" * say_why)
