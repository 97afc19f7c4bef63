"""Continuous batching on llama.cpp: rows join and leave at any step.

A sequence keeps its tokens after its row has left, so a later turn continues from the earlier one,
and instructions that many prompts share are computed once and held once.
"""

import itertools
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from localbench.backends.gguf import sampling
from localbench.backends.gguf.library import Context
from localbench.backends.rows import Row, shared_length
from localbench.errors import TooLongError
from localbench.events import Emit, Tokens

# A new row must fit with this much room for every row to grow, or it would soon be read in vain.
_GROWTH = 192
# Laying the cache out anew costs more than it saves below this.
_SCATTERED_SHARE = 0.1


@dataclass(eq=False)
class _Sequence:
    number: int
    tokens: list[int] = field(default_factory=list)  # those that the cache holds
    row: Row | None = None
    last_used: int = -1


class Scheduler:
    def __init__(self, context: Context, emit: Emit) -> None:
        self._context, self._emit = context, emit
        self._sequences = [_Sequence(number) for number in range(context.sequences)]
        self._running: dict[Row, _Sequence] = {}
        self._continues: WeakKeyDictionary[Row, bool] = WeakKeyDictionary()
        self._scattered = 0
        self._clock = itertools.count()

    def step(self, rows: list[Row]) -> None:
        """Read a piece of one prompt, or else give each running row one more token.

        Never both: llama.cpp limits attention to each sequence's own cells only in a batch whose
        sequences all have the same number of tokens.
        """
        reading = next((x for x, own in self._running.items() if _unread(x, own) > 1), None)
        # Prompts are read one after another, so that each finds the one before it in the cache.
        reading = reading or self._admit([row for row in rows if row not in self._running])
        if not reading and len(self._running) > 1 and self._context.on_cpu:
            self._tidy()
        self._compute([reading] if reading else list(self._running))

    def _tidy(self) -> None:
        """Rows that decode together get alternate cells, which a processor reads a fifth slower."""
        self._scattered += len(self._running)
        held = [sequence for sequence in self._sequences if sequence.tokens]
        total = sum(len(sequence.tokens) for sequence in held)
        if _SCATTERED_SHARE * total <= self._scattered and total <= self._context.cells:
            self._context.lay_out([sequence.number for sequence in held])
            self._scattered = 0

    def _compute(self, rows: list[Row]) -> None:
        entries, ends = [], []
        for row in rows:
            own = self._running[row]
            start, last = len(own.tokens), len(row.tokens) - 1
            entries += [
                (own.number, position, row.tokens[position], position == last)
                for position in range(start, min(start + self._context.piece, last + 1))
            ]
            ends.append((len(entries) - 1, entries[-1][1]))
        if not self._context.decode(entries):
            self._make_room()
            return
        written = 0
        for row, (entry, position) in zip(rows, ends, strict=True):
            own = self._running[row]
            own.tokens += row.tokens[len(own.tokens) : position + 1]
            if not _unread(row, own):
                sampling.advance(row, self._context.logits(entry))
                written += not row.labels
            if row.done:
                self._release(row)
        if any(row.error and not isinstance(row.error, TooLongError) for row in rows):
            self._start_afresh()
        self._emit(Tokens(read=len(entries) - written, written=written))

    def _admit(self, waiting: list[Row]) -> Row | None:
        if not waiting or len(self._running) == len(self._sequences):
            return None
        row = self._first_of(waiting)
        together = [*self._running, row]
        needed = sum(len(x.tokens) + min(x.request.max_tokens, _GROWTH) for x in together)
        if self._running and needed > self._context.cells:
            return None

        # The last token is always computed, because its logits are what is wanted.
        prompt = row.tokens[:-1]
        shared = {x: self._reusable(x, prompt) for x in self._sequences}
        source = target = max(shared, key=lambda x: (shared[x], x.row is None))
        length = shared[source]
        # A sequence that mostly holds something else may be about to serve its own next turn.
        if source.row or 2 * length <= len(source.tokens):
            target = min((x for x in self._sequences if not x.row), key=lambda x: x.last_used)
        if target is not source:
            self._context.cut(target.number, 0)
            if length:
                self._context.copy(source.number, target.number, length)
        elif length < len(source.tokens) and not self._context.cut(target.number, length):
            self._context.cut(target.number, length := 0)
        target.tokens, target.row, self._running[row] = prompt[:length], row, target
        if row.cached is None:
            row.cached = length
        return row

    def _reusable(self, sequence: _Sequence, prompt: list[int]) -> int:
        length = shared_length(sequence.tokens, prompt)
        if length == len(sequence.tokens):
            return length
        context = self._context
        return length if context.rewinds and context.can_resume(sequence.number, length) else 0

    def _first_of(self, waiting: list[Row]) -> Row:
        """A row that arrived to find most of its prompt cached goes first, while it still is."""
        for row in waiting:
            if row not in self._continues:
                start = row.tokens[: len(row.tokens) // 2]
                self._continues[row] = any(x.tokens[: len(start)] == start for x in self._sequences)
        return min(waiting, key=lambda row: not self._continues[row])

    def _release(self, row: Row) -> None:
        own = self._running.pop(row)
        own.row, own.last_used = None, next(self._clock)

    def _make_room(self) -> None:
        """Drop the stalest idle sequence; failing that, send the newest row back to wait."""
        idle = [x for x in self._sequences if x.tokens and not x.row]
        if idle:
            victim = min(idle, key=lambda x: x.last_used)
        else:
            row, victim = next(reversed(self._running.items()))
            if len(self._running) == 1:
                cells = self._context.cells
                row.fail(TooLongError(f"the conversation does not fit a context of {cells:,}"))
            self._release(row)
        self._context.cut(victim.number, 0)
        victim.tokens, victim.last_used = [], -1

    def _start_afresh(self) -> None:
        """A mask may not hide NaN, so cells that held some must not stay that way."""
        self._context.wipe()
        for sequence in self._sequences:
            sequence.tokens = []


def _unread(row: Row, sequence: _Sequence) -> int:
    return len(row.tokens) - len(sequence.tokens)
