"""A stretch of a long text whose tokens are scored, at a depth that is counted in tokens."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from localbench.backends.logprobs import TokenLogprobs
from localbench.backends.protocol import Request
from localbench.backends.rows import Vocabulary
from localbench.backends.templates import ChatTemplate
from localbench.errors import NoProbabilitiesError, TurnError


@dataclass(frozen=True)
class Excerpt:
    """The text is cut to `length` tokens, and that is halved `halvings` times.

    The second half of what remains is scored, as llama-perplexity does, or its last `most` tokens.
    """

    # A request is read under the chat template, and a plain text without.
    source: Request | str
    length: int
    halvings: int
    most: int

    def tokens(
        self, template: ChatTemplate, vocabulary: Vocabulary, wanted: int | TokenLogprobs
    ) -> tuple[list[int], list[int]]:
        """Those that are only read, and those that are scored."""
        if isinstance(self.source, str):
            tokens = template.without_template(self.source)
        else:
            tokens = template.tokenize(template.prompt(self.source))
        if isinstance(wanted, TokenLogprobs):
            # Two engines can split a text differently with one vocabulary. Use the base's split.
            if _spelled(wanted.tokens, vocabulary.decode) not in _spelled(
                tokens, vocabulary.decode
            ):
                raise NoProbabilitiesError("its tokenizer is not the base's")
            return list(wanted.before), list(wanted.tokens)
        end = min(len(tokens), self.length, vocabulary.context - 1) >> self.halvings
        if not (start := max(end // 2, end - self.most)):
            raise TurnError("the text has too few tokens")
        return tokens[:start], tokens[start:end]


def _spelled(tokens: Sequence[int], decode: Callable[[Sequence[int]], str]) -> str:
    """Without white space, or the parts of characters in which a stretch may begin and end."""
    return "".join(decode(tokens).replace("\ufffd", "").split())
