"""What the work reports as it goes. The command line draws these, and the API logs them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Notice:
    text: str
    warning: bool = False


@dataclass(frozen=True)
class Progress:
    task: str
    done: int
    total: int
    unit: Literal["turns", "bytes"] = "turns"


@dataclass(frozen=True)
class Tokens:
    """Tokens that an engine has read and written since its last such event."""

    read: int
    written: int


@dataclass(frozen=True)
class Charge:
    """What one reply of a model with prices cost. None if its server did not count the tokens."""

    model: str
    dollars: float | None


@dataclass(frozen=True)
class Abandoned:
    """The progress tasks whose names end in `subject`, a model's name, will not finish."""

    subject: str


Event = Notice | Progress | Tokens | Charge | Abandoned
Emit = Callable[[Event], None]
