"""What the engines share to run a reward model, which gives one number for a conversation."""

import math
from abc import abstractmethod
from functools import cached_property

from localbench.backends.protocol import Reply, Request
from localbench.backends.tokenization import CheckpointBackend
from localbench.errors import TooLongError, TurnError
from localbench.models.adapter_files import model_setting
from localbench.models.rewards import cannot_answer


class RewardBackend(CheckpointBackend):
    @abstractmethod
    async def classify(self, request: Request, tokens: list[int]) -> float:
        """The output of the network's head at the last token, with no activation."""

    async def reward(self, request: Request) -> tuple[Reply, float]:
        """The request's last message is the answer to score."""
        tokens = self.template.tokenize(self.template.finished(request))
        # transformers reads the last token that is no padding, and so the model was trained to.
        while len(tokens) > 1 and tokens[-1] == self.padding_token:
            tokens.pop()
        if len(tokens) > (context := self.vocabulary.context):
            raise TooLongError(
                f"the conversation does not fit the reward model's context of {context:,} tokens; "
                + self.vocabulary.remedy
            )
        if not math.isfinite(reward := await self.classify(request, tokens)):
            raise TurnError("the model's output is not a number; try another dtype")
        return Reply("", prompt_tokens=len(tokens), completion_tokens=0), reward

    async def generate(self, request: Request) -> Reply:
        raise cannot_answer(self._model)

    @cached_property
    def padding_token(self) -> int | None:
        found = model_setting(self._model.checkpoints[0], "pad_token_id")
        return found if isinstance(found, int) else None
