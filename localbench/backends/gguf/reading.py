"""Computing the logits at every token of a given text."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from localbench.backends.gguf.library import Context
from localbench.backends.rows import shared_length
from localbench.errors import TooLongError

# How many tokens' logits are held at once. With a large vocabulary, each takes a megabyte.
OUTPUTS = 128
# On a CPU, attention is several times slower for each token of a batch that has fewer.
_TILE = 64
# A template may end a prompt with tokens that the next turn's prompt leaves out, such as <think>.
_PROMPT_ENDING = 16
_TEXT, _CHECKPOINT = 0, 1


class Reader:
    """Keeps the last text in the cache, since a conversation's next turn starts with it.

    A recurrent state cannot go back, so a second sequence, if the context has one, keeps the
    state from just before the end of the prompt.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self._held: list[int] = []
        self._has_checkpoint = not context.can_rewind and context.sequences > _CHECKPOINT
        self._saved = 0  # the length of the checkpoint, which is a prefix of `_held`
        # The tokens that went through the network for the last text.
        self.computed = 0

    def logits(self, tokens: list[int], first: int) -> Iterator[NDArray[np.float32]]:
        """The logits that follow each of `tokens[first:]`, in chunks. Each overwrites the last."""
        context, start = self._context, self._rewind(min(shared_length(self._held, tokens), first))
        self._held, self.computed = [], len(tokens) - start
        checkpoint = first - _PROMPT_ENDING if self._has_checkpoint else 0
        while start < len(tokens):
            stop = checkpoint if start < checkpoint else len(tokens)
            end = min(stop, start + context.micro_batch, max(start, first) + OUTPUTS)
            if end < stop < end + _TILE and stop - start >= 2 * _TILE:
                end = stop - _TILE
            if not context.decode([(_TEXT, n, tokens[n], n >= first) for n in range(start, end)]):
                raise TooLongError(f"the conversation does not fit a context of {context.cells:,}")
            if end == checkpoint:
                self._copy(_TEXT, _CHECKPOINT, end)
                self._saved = end
            if end > first:
                yield context.all_logits(end - max(start, first))
            start = end
        self._held = tokens

    def _rewind(self, length: int) -> int:
        """Returns how many tokens the cache still holds."""
        context = self._context
        if length and length == len(self._held):
            return length
        can_rewind = context.can_rewind and context.can_resume(_TEXT, length)
        if can_rewind and context.truncate(_TEXT, length):
            return length
        if 0 < self._saved <= length:
            self._copy(_CHECKPOINT, _TEXT, self._saved)
            return self._saved
        for sequence in range(context.sequences):
            context.truncate(sequence, 0)
        self._saved = 0
        return 0

    def _copy(self, source: int, target: int, length: int) -> None:
        self._context.truncate(target, 0)
        self._context.copy(source, target, length)
