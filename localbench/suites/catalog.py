"""Finding a suite by its name or path."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from localbench.errors import InputError, LocalbenchError, suggest
from localbench.events import Emit
from localbench.reading.records import keyword
from localbench.reading.yaml_files import read_trusted_yaml
from localbench.suite_names import (
    BUILT_IN,
    CORE,
    CORRECTED,
    DEFAULT_CONTEXT,
    FRESH,
    LANGUAGES,
    LONG,
    MIX,
    MT_BENCH,
    TOOLS,
)
from localbench.suites import mt_bench
from localbench.suites.readers import parse_prompts, parse_questions, read_rows, read_suite
from localbench.suites.suite import JudgePrompt, Question, Suite

DEFAULT = CORE

_CORE_CATEGORIES = (
    *("writing", "roleplay", "reasoning", "math"),
    *("coding", "extraction", "stem", "humanities"),
)


def load_suite(
    name_or_path: str,
    emit: Emit,
    seed: int = 0,
    size: int | None = None,
    categories: Sequence[str] = (),
    *,
    context: int = DEFAULT_CONTEXT,
    languages: Sequence[str] = (),
    without: Sequence[str] = (),
) -> Suite:
    """Only the generated suites use the arguments after `emit`. `mix` is `without` some kinds."""
    is_path = os.path.exists(os.path.expanduser(name_or_path))
    if keyword(name_or_path) in BUILT_IN and not is_path:
        name_or_path = keyword(name_or_path)
    if name_or_path == FRESH:
        from localbench.suites.fresh.generator import generate

        return generate(seed, size, categories)
    if name_or_path == TOOLS:
        from localbench.suites.tools import generator as tools

        return tools.generate(seed, size, categories)
    if name_or_path == LONG:
        from localbench.suites.long import generator as long

        return long.generate(seed, size, categories, context)
    if name_or_path == LANGUAGES:
        from localbench.suites.languages import generator as translated

        folder = questions_folder() / LANGUAGES
        return translated.generate(folder, seed, size, categories, languages)
    if name_or_path == MIX:
        from localbench.suites import mix

        folder = questions_folder() / LANGUAGES
        return mix.generate(_core(), folder, seed, size, categories, context, without)
    if name_or_path == CORE:
        return _core()
    if name_or_path == MT_BENCH:
        return mt_bench.load(emit)
    if name_or_path == CORRECTED:
        return _corrected(mt_bench.load(emit))
    if not is_path:
        raise InputError(
            f"There is no suite, file or folder named '{name_or_path}'. "
            + suggest(name_or_path, BUILT_IN)
        )
    return _built_in_if_copy(read_suite(Path(name_or_path), emit), emit)


def with_prompts(suite: Suite, file: Path) -> Suite:
    """The suite, judged with the prompts in that file."""
    prompts = parse_prompts(read_rows(file)[0])
    if prompts == suite.judge_prompts:
        return suite
    return replace(suite, name=f"{suite.name}+{file.stem}", judge_prompts=prompts, official=False)


def _core() -> Suite:
    folder = questions_folder() / CORE
    files = [folder / f"{name}.yaml" for name in _CORE_CATEGORIES]
    rows = [(str(file), row) for file in files for row in read_trusted_yaml(file)]
    return Suite(CORE, parse_questions(rows, folder, trusted=True))


def _corrected(official: Suite) -> Suite:
    corrections = read_trusted_yaml(questions_folder() / "mt_bench_corrections.yaml")

    def correct(question: Question) -> Question:
        ours = corrections.get(str(question.id), {}).get("references", {})
        texts = (
            ours[str(n)].strip() if str(n) in ours else old
            for n, old in enumerate(question.references, 1)
        )
        return replace(question, references=tuple(texts))

    questions = tuple(map(correct, official.questions))
    return Suite(CORRECTED, questions, official.judge_prompts, corrected=True)


def _built_in_if_copy(suite: Suite, emit: Emit) -> Suite:
    """Treats a copy of a built-in suite as that suite, so that their results can be compared."""
    if mt_bench.is_copy(suite):
        return replace(suite, name=MT_BENCH, official=True)
    if suite.name == CORRECTED:
        with suppress(LocalbenchError):
            if (known := load_suite(CORRECTED, emit)) == replace(suite, corrected=True):
                return known
    return suite


@cache
def default_prompts() -> dict[str, JudgePrompt]:
    """localbench's judge prompts: one for each mode, with and without a reference."""
    found = read_trusted_yaml(questions_folder() / "judge_prompts.yaml")
    return {name: JudgePrompt(**fields) for name, fields in found.items()}


def questions_folder() -> Path:
    """The `questions` folder: inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parents[1]
    return (
        package / "questions" if (package / "questions").is_dir() else package.parent / "questions"
    )
