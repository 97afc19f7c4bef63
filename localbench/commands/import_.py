"""`import`: store FastChat's answers and judgments as results like any others."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from localbench import wording
from localbench.backends.protocol import Message, Request
from localbench.backends.requests import key_content
from localbench.errors import InputError
from localbench.events import Emit
from localbench.fastchat import benches
from localbench.fastchat.cleaning import Answers, Grades, ImportedResults, Recorded
from localbench.files import digest
from localbench.grading.verdicts import failure_of
from localbench.models.imported import NO_ANSWERS, imported_model
from localbench.models.model import Model
from localbench.pipeline.answer import NOT_IMPORTED
from localbench.pipeline.job import MAX_TOKENS, Conversation, evaluation_of
from localbench.pipeline.transcripts import Transcript, stored_transcript
from localbench.store.database import Store, open_store
from localbench.store.records import Import, Matchup, Pair, Participant, Stored, TurnId
from localbench.suite_names import MT_BENCH
from localbench.suites import catalog
from localbench.suites.suite import Suite

_SETUP = {"engine": "imported"}


@dataclass(frozen=True)
class Remark:
    """A note on `count` rows, answers or judgments of one model, pair or file."""

    subject: str
    count: int
    noun: str
    reason: str


@dataclass(frozen=True)
class ImportSummary:
    suite: str
    # Counts for each model or pair. Those of judgments are split by judge.
    answers: Mapping[str, int]
    judgments: Mapping[str, Mapping[str, int]]
    dropped: Sequence[Remark]
    # What was kept although it may be wrong.
    doubts: Sequence[Remark]
    changed: bool

    def remarks(self) -> list[str]:
        return [
            f"{verb}, of {x.subject}: {wording.count(x.count, x.noun)} ({x.reason})."
            for verb, remarks in (("Left out", self.dropped), ("Kept", self.doubts))
            for x in remarks
        ]

    def describe(self) -> str:
        lines = [f"Suite {self.suite}:"]
        for name in {**self.answers, **self.judgments}:
            parts = [wording.count(self.answers[name], "answer")] if name in self.answers else []
            by_judge = self.judgments.get(name, {}).items()
            parts += [f"{wording.count(count, 'verdict')} by {judge}" for judge, count in by_judge]
            lines.append(f"  {name}: {', '.join(parts)}")
        ending = "`localbench show` lists them." if self.changed else "All were stored already."
        return wording.lines([*lines, *self.remarks(), ending])


def import_paths(
    paths: Sequence[Path], suite: str | None, results: Path, emit: Emit
) -> list[ImportSummary]:
    """Imports everything or, if anything is refused, nothing."""
    found = benches.find(paths)
    suites = [catalog.load_suite(suite or str(x.folder or MT_BENCH), emit) for x in found]
    with open_store(results, create=True) as store, store.transaction():
        return [import_bench(*pair, store) for pair in zip(found, suites, strict=True)]


def import_bench(bench: benches.Bench, suite: Suite, store: Store) -> ImportSummary:
    cleaned = ImportedResults(bench.files, suite)
    if not (cleaned.answers or cleaned.grades):
        raise InputError(
            f"No row of {bench.files[0].path} is for a question of {suite.name}. Name the "
            "questions that were asked with --suite."
        )
    importer = _Importer(suite, store, cleaned.dropped)
    for name, answers in cleaned.answers.items():
        importer.add_answers(name, answers)
    judgments: dict[str, dict[str, int]] = {}
    for grades in cleaned.grades.values():
        kept = importer.add_grades(grades)
        judgments.setdefault(" against ".join(grades.names), {})[grades.judge.name] = kept
    return ImportSummary(
        suite=suite.name,
        answers={name: len(answers.turns) for name, answers in cleaned.answers.items()},
        judgments=judgments,
        dropped=_remarks(cleaned.dropped),
        doubts=_remarks(importer.doubts),
        changed=importer.changed,
    )


def _remarks(counts: Counter[tuple[str, str, str]]) -> list[Remark]:
    return [Remark(subject, n, noun, why) for (subject, noun, why), n in counts.items() if n]


class _Importer:
    def __init__(self, suite: Suite, store: Store, dropped: Counter[tuple[str, str, str]]) -> None:
        self._suite, self._store, self._dropped = suite, store, dropped
        self.doubts: Counter[tuple[str, str, str]] = Counter()
        self.changed = False

    def add_answers(self, name: str, answers: Answers) -> None:
        store, earlier = self._store, self._store.imported(name, self._suite.key)
        texts = [
            (*vars(turn).values(), key_content(x.reply))
            for turn, x in sorted(answers.turns.items())
        ]
        limit = None if answers.max_tokens == MAX_TOKENS else answers.max_tokens
        found = Import(name, self._suite.key, digest(texts, answers.samples), limit)
        if is_new := found != earlier:
            store.add_import(found)
            self.changed = True
        model = _model(found)
        asked = [
            turn
            for question, samples in answers.samples.items()
            for turn in self._turns_of(question, range(samples))
        ]
        evaluation = store.begin(
            evaluation_of(self._suite, model, None, 0), self._suite, asked, as_latest=is_new
        )
        for turn in asked:
            outcome: Stored | str = NOT_IMPORTED
            if recorded := answers.turns.get(turn):
                transcript = self._transcript(model, turn)
                del transcript.answers[turn.turn - 1 :]
                key, request = transcript.next_key(), transcript.next_request()
                outcome = self._add(key, request, recorded)
            store.set_answer(evaluation, turn, outcome)
        empty = sum(x.reply.cut_off and not x.reply.text for x in answers.turns.values())
        self.doubts[name, "answer", "never got past their reasoning, and count as empty"] += empty
        if earlier and earlier.content == NO_ANSWERS:
            self._attach_earlier_grades(_model(earlier))

    def add_grades(self, grades: Grades) -> int:
        """Returns the number of judgments that have a verdict."""
        store, subject = self._store, " against ".join(grades.names)
        models = [self._model_named(name) for name in grades.names]
        number, existing = self._begin(models, grades)
        valid = 0
        for turn, games in grades.turns.items():
            answers = [self._answer(model, turn) for model in models]
            failure = failure_of(game.verdict for game in games)
            if any(_has_answers(x) and not y for x, y in zip(models, answers, strict=True)):
                self._dropped[subject, "judgment", "of an answer that failed or is missing"] += 1
                continue
            stored = tuple(self._add_judgment(grades.judge, turn, game) for game in games)
            earlier, stale = existing.get(turn, ()), _is_stale(games[0], answers)
            if stored != earlier:
                if earlier and not failure_of(x.verdict for x in earlier) and (failure or stale):
                    why = "failed or of another answer, where a valid one is stored"
                    self._dropped[subject, "judgment", why] += 1
                    continue
                self.changed = True
                if len(models) == 1:
                    store.set_judgment(number, turn, answers[0], stored[0])
                else:
                    store.matchups.set_pair(number, Pair(turn, (stored[0], stored[1])), answers)
            valid += not failure
            self._dropped[subject, "verdict", failure or ""] += bool(failure)
            why = "whose prompt does not hold the imported answer, so they may grade an older one"
            self.doubts[subject, "judgment", why] += stale
        return valid

    def _begin(
        self, models: Sequence[Model], grades: Grades
    ) -> tuple[int, dict[TurnId, tuple[Stored, ...]]]:
        """The evaluation or matchup for these grades, and the judgments that it holds already."""
        suite, store = self._suite, self._store
        first = evaluation_of(suite, models[0], grades.judge, 0)
        if len(models) == 2:
            sides = (first.model, evaluation_of(suite, models[1], None, 0).model)
            store.add_suite(suite)
            matchup = Matchup(suite.key, sides, grades.judge, first.max_tokens, 0)
            number = store.matchups.begin(matchup, grades.turns, as_latest=self.changed)
            pairs = store.matchups.pairs(number)
            return number, {pair.id: tuple(filter(None, pair.games)) for pair in pairs}
        # Whole conversations are registered, so that a turn without a judgment counts as missing.
        samples = {turn.question: turn.sample + 1 for turn in sorted(grades.turns)}
        judged = [str(x.id) for x in suite.questions if str(x.id) in samples]
        asked = [turn for x in judged for turn in self._turns_of(x, range(samples[x]))]
        number = store.begin(first, suite, asked, as_latest=self.changed)
        for turn in asked if _has_answers(models[0]) else ():
            store.set_answer(number, turn, self._answer(models[0], turn) or NOT_IMPORTED)
        return number, {x.id: (x.judgment,) for x in store.turns(number) if x.judgment}

    def _attach_earlier_grades(self, placeholder: Model) -> None:
        """Attach judgments that were imported before their answers to those answers."""
        store, key = self._store, evaluation_of(self._suite, placeholder, None, 0).model.key

        def is_placeholder(model: Participant) -> bool:
            return (model.name, model.key) == (placeholder.name, key)

        for number, old in store.evaluations().items():
            if old.judge and old.suite_key == self._suite.key and is_placeholder(old.model):
                turns = {
                    x.id: (self._recorded(x.judgment),) for x in store.turns(number) if x.judgment
                }
                store.remove(number)
                self.add_grades(Grades(old.judge, (old.model.name,), dict(turns)))
        for number, matchup in store.matchups.all().items():
            if matchup.suite_key == self._suite.key and any(map(is_placeholder, matchup.models)):
                games = {
                    pair.id: tuple(self._recorded(game) for game in pair.games if game)
                    for pair in store.matchups.pairs(number)
                    if all(pair.games)
                }
                store.matchups.remove(number)
                self.add_grades(Grades(matchup.judge, tuple(x.name for x in matchup.models), games))

    def _model_named(self, name: str) -> Model:
        if not (found := self._store.imported(name, self._suite.key)):
            self._store.add_import(found := Import(name, self._suite.key, NO_ANSWERS, None))
        return _model(found)

    def _answer(self, model: Model, turn: TurnId) -> Stored | None:
        answers = self._transcript(model, turn).answers
        return answers[turn.turn - 1] if turn.turn <= len(answers) else None

    def _transcript(self, model: Model, turn: TurnId) -> Transcript:
        conversation = Conversation(self._suite.question(turn.question), turn.sample, turn.sample)
        return stored_transcript(conversation, model, self._store)

    def _turns_of(self, question: str, samples: Iterable[int]) -> list[TurnId]:
        numbers = range(1, len(self._suite.question(question).turns) + 1)
        return [TurnId(question, sample, turn) for sample in samples for turn in numbers]

    def _add_judgment(self, judge: Participant, turn: TurnId, game: Recorded) -> Stored:
        key = digest(judge.key, asdict(turn), key_content(game))
        return self._add(key, Request((Message("user", game.prompt),), 0), game)

    def _add(self, key: str, request: Request, recorded: Recorded) -> Stored:
        return self._store.find(key) or self._store.add(
            key,
            request,
            recorded.reply,
            _SETUP,
            recorded.verdict,
            recorded_at=recorded.created or "",
        )

    def _recorded(self, stored: Stored) -> Recorded:
        prompt = self._store.request(stored).messages[-1].content
        return Recorded(stored.reply, stored.created or None, prompt, stored.verdict)


def _model(found: Import) -> Model:
    return imported_model(found.name, found.content, found.max_tokens)


def _has_answers(model: Model) -> bool:
    return model.identity["answers"] != NO_ANSWERS


def _is_stale(game: Recorded, answers: Sequence[Stored | None]) -> bool:
    """Whether the judge's recorded prompt lacks one of the answers."""
    prompt = "".join(game.prompt.split())
    texts = ["".join(answer.reply.text.split()) for answer in answers if answer]
    return bool(prompt) and any(text not in prompt for text in texts)
