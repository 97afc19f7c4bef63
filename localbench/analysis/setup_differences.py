"""The ways in which two runs were set up differently, apart from the models' weights."""

from collections.abc import Iterator, Sequence

from localbench.analysis.reasoning import reasoned
from localbench.analysis.scores import ModelRun

# The shares of two runs' answers that follow reasoning differ by this much if only one run thinks.
_THINKING_GAP = 0.5
# How each engine applies an option, where they differ. Servers have their own ways.
_WAYS = {
    "presence_penalty": {"hf": "answer", "gguf": "answer", "vllm": "answer"},
    "repetition_penalty": {"hf": "whole", "gguf": "whole", "vllm": "whole"},
    "top_p": {"hf": "after temperature", "gguf": "after temperature", "vllm": "after temperature"},
    "min_p": {"hf": "after top_p", "gguf": "after top_p", "vllm": "before top_p"},
    "sampling": {"hf": "file", "vllm": "file"},
}
_NEUTRAL = {"presence_penalty": 0, "repetition_penalty": 1, "top_p": 1, "min_p": 0}


def setup_differences(base: ModelRun, candidate: ModelRun) -> Iterator[str]:
    def setting(run: ModelRun, key: str) -> set[str]:
        return {str(setup[key]) for setup in run.setups_of("model") if setup.get(key)}

    for key in ("template", "engine", "dtype"):
        ours, theirs = setting(base, key), setting(candidate, key)
        if ours and theirs and ours != theirs:
            named = f" ({', '.join(sorted(ours))} and {', '.join(sorted(theirs))})"
            yield "chat templates" if key == "template" else f"{key}s{named}"
    sides = [min(setting(x, "quantization"), default="none") for x in (base, candidate)]
    if sides[0] != sides[1] and setting(base, "engine") == setting(candidate, "engine"):
        yield f"quantizations ({' and '.join(sides)})"
    one, other = base.evaluation, candidate.evaluation
    if one.model.imported or other.model.imported:
        return
    options = [
        {**x.model.options, "max_tokens": x.max_tokens, "seed": x.seed} for x in (one, other)
    ]
    if changed := sorted(
        x for x in {*options[0], *options[1]} if options[0].get(x) != options[1].get(x)
    ):
        yield f"options ({', '.join(changed)})"
    engines = [min(setting(x, "engine"), default="") for x in (base, candidate)]
    if unlike := [name for name in _WAYS if _means_other(name, options[0].get(name), engines)]:
        yield f"ways of applying {' and '.join(unlike)}"
    yield from _in_the_replies(base, candidate)


def _means_other(option: str, value: object, engines: Sequence[str]) -> bool:
    is_set = value is not None and value != _NEUTRAL.get(option)
    return is_set and len({_WAYS[option].get(engine, engine) for engine in engines}) > 1


def _in_the_replies(base: ModelRun, candidate: ModelRun) -> Iterator[str]:
    """What the same options led to."""
    if not (base.answered and candidate.answered):
        return
    shares = [reasoned(x.replies("model")) / x.answered for x in (base, candidate)]
    if abs(shares[0] - shares[1]) >= _THINKING_GAP:
        yield f"thinking (before {shares[0]:.0%} and {shares[1]:.0%} of the answers)"
    ours, theirs = (set(x.figures.adaptations["model"]) for x in (base, candidate))
    # These are the model's own faults, and must not be explained away.
    faults = ("stopped for repeating", "could not parse")
    if only_one := sorted(x for x in ours ^ theirs if not any(y in x for y in faults)):
        yield f"adaptations ({'; '.join(only_one)})"
