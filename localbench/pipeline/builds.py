"""Choosing the builds that `quants` measures, and the base that it measures them against."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from localbench.backends import capabilities
from localbench.backends.gguf import engine as gguf
from localbench.backends.gguf import imatrix as importance
from localbench.backends.gguf import installation as llama_cpp
from localbench.backends.registry import identify
from localbench.errors import InputError, LocalbenchError
from localbench.files import without_home
from localbench.models import gguf_files, hardware, levels, weights
from localbench.models.model import Model, Spec
from localbench.models.options import BITSANDBYTES, is_level
from localbench.models.specs import AUTOMATIC, FILE_ENGINES, split_level
from localbench.pipeline import caches
from localbench.pipeline.candidates import source_of_quants
from localbench.pipeline.context import Context
from localbench.pipeline.rooms import capacity_for, fit_of
from localbench.pipeline.same_model import require_same_shape
from localbench.sizing import capacity
from localbench.sizing.shapes import ModelShape
from localbench.suite_names import LONG

DEFAULT_LEVELS = ("Q8_0", "Q6_K", "Q5_K_M", "Q4_K_M", "Q3_K_M", "Q2_K")
# Levels that are close enough to the original to stand for it.
NEAR_ORIGINAL = ("BF16", "F16", "F32", "Q8_0", "bfloat16", "float16", "float32")
# The context that the base needs on a suite of chats, since it scores one at a time.
SCORING_CONTEXT = 4096


@dataclass(frozen=True)
class BuildName:
    # For a build that was named by itself, the name that it was given.
    level: str
    # Where several repositories are compared, this build's, and the least that tells it apart.
    repository: str | None = None
    owner: str | None = None
    # The cache's type, on a row that --kv added.
    cache: str | None = None

    def __str__(self) -> str:
        weights = f"{self.owner}:{self.level}" if self.owner else self.level
        return f"{weights} + {self.cache} cache" if self.cache else weights

    @property
    def weights(self) -> "BuildName":
        return replace(self, cache=None)


@dataclass(frozen=True)
class Builds:
    name: str
    # The base, and then the builds. Their names hold the model's, so that `show` can tell them.
    models: Sequence[Model]
    # Each one's name in the tables, by its full name.
    names: Mapping[str, BuildName]
    # The names of those that may generate the answers, in the order in which they are tried. If the
    # base fits only with offloading, the largest build that fits does, and the base only scores.
    author_names: Sequence[str]
    # The errors of builds that could not be identified, or are of another model.
    failures: Mapping[BuildName, str]
    shape: ModelShape
    # The memory that the recommended build must fit, and whether this machine has a GPU.
    memory: int
    on_gpu: bool

    def authors(self, models: Sequence[Model]) -> list[Model]:
        return [model for name in self.author_names for model in models if model.name == name]


class Source:
    """A checkpoint, or a repository or folder of GGUF files: something that has levels."""

    def __init__(self, spec: Spec) -> None:
        is_one_file = gguf.is_file(spec.target) or split_level(spec.target)[1]
        if spec.engine not in FILE_ENGINES or is_one_file:
            raise InputError(
                f"{spec.name} is one build. Give the checkpoint, or a repository or folder of GGUF "
                "files, and name this one after it."
            )
        self.spec = spec
        self.files = weights.open_checkpoint(spec.target, spec.options.revision)
        self.is_checkpoint = self.files.weights_size() > 0
        self.published = gguf_files.levels(self.files.gguf_files)
        if not (self.is_checkpoint or self.published):
            raise InputError(f"{spec.name} holds neither weights nor GGUF files. Check the name.")

    def at(self, level: str | None, imatrix: Path | None = None) -> Model:
        """The build, named by its level. None is the checkpoint itself, on transformers or vLLM."""
        spec = self.spec
        if level in BITSANDBYTES and not self.is_checkpoint:
            raise InputError(f"{level} is made from a checkpoint, and {spec.name} has GGUF files.")
        if level is None or level in BITSANDBYTES:
            options = spec.options.model_copy(update={"quantization": level})
            engine = "hf" if level else AUTOMATIC if spec.engine == "gguf" else spec.engine
            model = identify(replace(spec, engine=engine, options=options))
            return renamed(model, capabilities.quantization(model) or spec.name)
        own = {"imatrix": str(imatrix)} if imatrix and level not in NEAR_ORIGINAL else {}
        options = spec.options.model_copy(update={"quantization": None, "dtype": "auto", **own})
        target = f"{spec.target}:{level}"
        return identify(replace(spec, name=level, engine="gguf", target=target, options=options))

    def published_as(self, levels: Sequence[str]) -> list[str]:
        """Those of the levels that it has. Some repositories have UD-Q4_K_M in place of Q4_K_M."""
        spellings = ([x for x in (level, f"UD-{level}") if x in self.published] for level in levels)
        return [found[0] for found in spellings if found]

    def levels_for(self, level: str) -> list[str]:
        """What it has or can build of a level. Q4 stands for every published level of 4 bits."""
        if self.is_checkpoint:
            can_build = level in (*levels.BITS, *BITSANDBYTES, "FP16")
            return [level] if can_build or level in self.published else []
        if re.fullmatch(r"Q\d", level):
            return [x for x in self.published if re.match(rf"(UD-)?[IT]?{level}", x)]
        return self.published_as([level]) or [level] * (level in self.files.gguf_files)

    def usual_levels(self) -> Sequence[str]:
        if self.is_checkpoint:
            return DEFAULT_LEVELS if hardware.installed_version(llama_cpp.PACKAGE) else BITSANDBYTES
        every = [
            name
            for level, files in self.published.items()
            for name in ([level] if len(files) == 1 or self.files.on_hub else files)
        ]
        usual = self.published_as(DEFAULT_LEVELS)
        return usual if self.files.on_hub and len(usual) > 1 else every

    def originals(self, on_llama_cpp: bool) -> list[str | None]:
        """The levels that can stand for the model itself, the best first."""
        if not self.is_checkpoint:
            return [level for level in NEAR_ORIGINAL if level in self.published]
        if not on_llama_cpp:
            return [None, "int8"]
        config = weights.find_checkpoints(self.spec)[0].settings("config.json")
        return [levels.UNQUANTIZED.get(weights.stored_dtype(config) or "", "BF16"), "Q8_0"]


def choose_builds(context: Context) -> Builds:
    """The first of the named models gives the levels. The others are more builds of it."""
    config = context.config
    given = capacity.parse_size(config.memory) if config.memory else None
    cache_types = caches.parse_types(config.kv)
    first, (spec, named_base) = config.models[0], source_of_quants(context)
    sources, singles = _sources(context, Source(spec))
    found, failures = _identify_builds(context, sources, singles)
    bases = _possible_bases(context, sources, list(found.values()), named_base)
    best = next(iter(bases.values()))
    if not (best.local and (shape := capabilities.shape(best))):
        raise InputError(f"{best.name} runs on a server, so it cannot be the base. Give its files.")

    room = cache(capacity_for)
    fills_context = config.text or not config.suites or LONG in config.suites
    tokens = min(config.context, shape.context) if fills_context else SCORING_CONTEXT

    def fit(model: Model) -> str:
        return fit_of(model, shape, tokens, room(model.spec.engine))

    usable = (name for name, x in bases.items() if named_base or fit(x) != "does not fit")
    if not (base_name := next(usable, None)):
        raise InputError(
            f"Even {list(bases)[-1]} of {first} is too large for this machine's memory and RAM "
            "together. To measure against a smaller build, damaged as it is, name it with --base."
        )
    base = bases[base_name]
    rows = {base_name: base}
    for name, model in found.items():
        try:
            if _may_be_another_model(model, next(iter(sources))):
                require_same_shape(model, shape)
            if all(model.fingerprint != other.fingerprint for other in rows.values()):
                rows[name] = model
        except InputError as error:
            failures[name] = str(error)
    fitting = [x for x in rows if rows[x].local and fit(rows[x]) == "fits" and fit(base) != "fits"]
    fitting.sort(key=lambda x: -capabilities.estimate_memory(rows[x], shape, 1).weights)
    rows |= _with_caches(rows, cache_types)
    if len(rows) == 1:
        reasons = [f"{name} cannot be measured. {error}" for name, error in failures.items()]
        only = f"{first} has only the base, {base_name}. Name a smaller build too."
        raise InputError(next(iter(reasons), only))

    def full_name(name: BuildName) -> str:
        own = str(replace(name, owner=None))
        return own if {":", "/"} & set(name.level) else f"{name.repository or spec.name}:{own}"

    machine = room(list(rows.values())[1].spec.engine)
    return Builds(
        name=spec.name,
        models=[renamed(model, full_name(name)) for name, model in rows.items()],
        names={full_name(name): name for name in rows},
        author_names=list(map(full_name, fitting or [base_name])),
        failures=failures,
        shape=shape,
        memory=given or machine.memory,
        on_gpu=machine.offload_memory > 0,
    )


def _sources(context: Context, first: Source) -> tuple[dict[Source, BuildName], list[str]]:
    """Each place that has levels, with the form of its builds' names; and the single builds."""
    sources, singles = [first], []
    for name in dict.fromkeys(context.config.models[1:]):
        source = None
        # Whatever is wrong with it is said when it is identified as a single build.
        with suppress(LocalbenchError):
            source = Source(context.parse_spec(name))
        is_repository = source and not source.is_checkpoint and len(source.published) > 1
        if source and is_repository and not source.spec.options.quantization:
            sources.append(source)
        else:
            singles.append(name)
    if len(sources) == 1:
        return {first: BuildName("")}, singles
    owners = {x: x.spec.name.partition("/")[0] for x in sources if not x.is_checkpoint}
    uses = Counter(owners.values())
    forms = {
        x: BuildName("", x.spec.name, owner) if uses[owner] == 1 else _in_full(x.spec.target)
        for x, owner in owners.items()
    }
    return {x: forms.get(x, BuildName("")) for x in sources}, singles


def _in_full(repository: str) -> BuildName:
    return BuildName("", *[without_home(Path(repository))] * 2)


def _identify_builds(
    context: Context, sources: Mapping[Source, BuildName], singles: Sequence[str]
) -> tuple[dict[BuildName, Model], dict[BuildName, str]]:
    first, imatrix = next(iter(sources)), context.config.imatrix
    if imatrix and not first.is_checkpoint:
        raise InputError(
            f"{context.config.models[0]} has GGUF files that are built already. "
            "Leave --imatrix out."
        )
    if imatrix:
        importance.read(imatrix)
    wanted = [
        pair
        for level in map(parse_level, context.config.levels)
        # If none has the level, the first one's error says what there is.
        for pair in [(x, y) for x in sources for y in x.levels_for(level)] or [(first, level)]
    ] or [(source, level) for source in sources for level in source.usual_levels()]
    builds, failures = {}, {}
    for source, level in dict.fromkeys(wanted):
        name = replace(sources[source], level=level)
        try:
            builds[name] = source.at(level, imatrix if source.is_checkpoint else None)
        except LocalbenchError as error:
            failures[name] = str(error)
    for text in singles:
        try:
            model = identify(context.parse_spec(text))
            name = BuildName(model.name)
            builds[BuildName(text) if name in builds else name] = model
        except LocalbenchError as error:
            failures[BuildName(text)] = str(error)
    if not builds:
        raise InputError(next(iter(failures.values())))
    return builds, failures


def _may_be_another_model(model: Model, first: Source) -> bool:
    """The levels of one checkpoint, or of one repository on the Hub, belong together."""
    is_its_own = any(x.origin == first.files.origin for x in model.checkpoints)
    return not (is_its_own and (first.is_checkpoint or first.files.on_hub))


def _with_caches(rows: Mapping[BuildName, Model], types: Sequence[str]) -> dict[BuildName, Model]:
    found = {
        replace(name, cache=caches.type_of(x)): x
        for name, model in rows.items()
        for x in caches.with_caches(model, types)
    }
    if types and not found:
        raise InputError(
            f"None of these builds can have a {types[0]} cache. q8_0 and q4_0 are for GGUF builds, "
            "and fp8 is for a checkpoint on vLLM."
        )
    return found


def _possible_bases(
    context: Context, sources: Mapping[Source, BuildName], builds: Sequence[Model], base: str | None
) -> dict[BuildName, Model]:
    """The best first. They come from the first source that has one."""
    if base and not is_level(base):
        model = identify(context.parse_spec(base))
        return {BuildName(model.name): model}
    on_llama_cpp = any(model.spec.engine == "gguf" for model in builds)
    for source, form in sources.items():
        if base and (source.levels_for(parse_level(base)) or source is list(sources)[-1]):
            return {replace(form, level=parse_level(base)): source.at(parse_level(base))}
        if not base and (originals := source.originals(on_llama_cpp)):
            return {replace(form, level=x.name): x for x in map(source.at, originals)}
    raise InputError(
        f"{context.config.models[0]} has no build at full precision or Q8_0, and against a damaged "
        "one the others would look better than they are. Name the original checkpoint with --base, "
        "or a level if you accept that."
    )


def renamed(model: Model, name: str) -> Model:
    return replace(model, spec=replace(model.spec, name=name))


def parse_level(level: str) -> str:
    """A level in its usual letter case, or the name of a GGUF file."""
    level = level.strip()
    if level.lower().endswith(".gguf"):
        return level
    if not is_level(level):
        raise InputError(
            f"'{level}' is not a level, such as Q4_K_M or nf4. Name another build after the model."
        )
    return level.lower() if level.lower() in BITSANDBYTES else level.upper()
