"""What a command has spent on models with prices, counting every reply, stored or not."""

from collections import Counter
from collections.abc import Iterator

from localbench import wording
from localbench.events import Charge


class Spending:
    def __init__(self) -> None:
        # By the model's name.
        self.dollars: dict[str, float] = {}
        self._replies, self._uncounted = Counter[str](), Counter[str]()

    def add(self, charge: Charge) -> None:
        self.dollars[charge.model] = self.dollars.get(charge.model, 0) + (charge.dollars or 0)
        (self._uncounted if charge.dollars is None else self._replies)[charge.model] += 1

    def known(self) -> dict[str, float | None]:
        """None for a model whose server left any reply uncounted."""
        return {name: None if self._uncounted[name] else x for name, x in self.dollars.items()}

    def describe(self) -> Iterator[str]:
        for name, dollars in self.dollars.items():
            if counted := self._replies[name]:
                calls = wording.count(counted, "call")
                yield f"Spent {wording.dollars(dollars)} on {calls} to {name}, at your prices."
            if uncounted := self._uncounted[name]:
                calls = wording.count(uncounted, "call")
                yield f"The cost of {calls} to {name} is unknown: its server counted no tokens."
