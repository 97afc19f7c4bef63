"""The ways in which a judge can grade. Each name is a module of `localbench.grading.scorers`."""

from typing import Final, Literal

JudgeMode = Literal["explain", "direct", "checklist", "reward"]

CHECKLIST: Final = "checklist"
# The one mode whose grades are not from 1 to 10. Each reward model has a scale of its own.
REWARD: Final = "reward"
