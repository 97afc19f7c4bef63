"""The questions on which `quants` measures: a mix of all the kinds that the model can do."""

from collections.abc import Mapping
from dataclasses import dataclass

from localbench.backends import capabilities
from localbench.errors import InputError
from localbench.models.model import Model
from localbench.pipeline.context import Context
from localbench.suite_names import CORE, KINDS, LONG, MIX, TOOLS
from localbench.suites.catalog import load_suite
from localbench.suites.document import SHORTEST
from localbench.suites.suite import Suite, category_name
from localbench.suites.text import read_windows


@dataclass(frozen=True)
class Evidence:
    # For `make_job`. None where the user chose a suite, which `make_job` then loads.
    suite: Suite | None
    # Why each kind is not in the mix, as a clause.
    left_out: Mapping[str, str]


def choose_evidence(context: Context, base: Model, length: int) -> Evidence:
    """`length` is the context that the recommendation is for, which the model must take."""
    config, length = context.config, min(length, base.options.context or length)
    if config.text:
        if config.suites or config.categories:
            raise InputError("--text replaces the questions. Leave out --suite and --category.")
        return Evidence(read_windows(config.text.expanduser(), length), {})
    named = config.only_suite() or context.models_file.suite
    if named and category_name(named) != MIX:
        return Evidence(None, {})
    asked = [category_name(name) for name in config.categories]
    if not named and asked and not set(asked) & set(KINDS):
        return Evidence(load_suite(CORE, context.emit), {})
    left_out = {}
    if reason := capabilities.why_no_tools(base):
        left_out[TOOLS] = reason
    if length < SHORTEST:
        left_out[LONG] = f"a context of {length:,} tokens is too short for its documents"
    elif config.quick and LONG not in asked:
        left_out[LONG] = "--quick reads no long documents"
    if kind := next((x for x in asked if x in left_out), None):
        raise InputError(f"The kind {kind} cannot be measured: {left_out[kind]}. Choose another.")
    suite = load_suite(
        MIX, context.emit, config.seed, config.limit, asked, context=length, without=[*left_out]
    )
    return Evidence(suite, {} if asked else left_out)
