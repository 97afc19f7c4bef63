"""Made-up evidence for the conclusions of `quants`."""

from localbench.analysis.assessments import Assessment
from localbench.analysis.quantization import QuantsRun
from localbench.analysis.scores import ModelRun
from localbench.backends.protocol import Reply
from localbench.store.records import Evaluation, Participant, Stored, Turn, TurnId
from localbench.suites.suite import Question, Suite

CATEGORIES = ("coding", "math", "stem", "writing")
FINE, EMPTY, CUT_OFF = Reply("Fine."), Reply(""), Reply("Well", cut_off=True)


def suite_of(count, distinct=None, category=lambda n: CATEGORIES[n % 4]):
    questions = (Question(n, category(n), (f"{n % (distinct or count)}?",)) for n in range(count))
    return Suite("s", tuple(questions))


def run_of(name, suite, reply=lambda n: FINE, failing=()):
    """A turn whose reply is None has failed."""
    turns, checks = [], {}
    for n in range(len(suite.questions)):
        turn, said = TurnId(str(n), 0, 1), reply(n)
        turns.append(Turn(turn, said and Stored(0, said, "", 0), None, None if said else "crashed"))
        checks[turn] = Assessment("failed" if n in failing else "passed" if said else "unanswered")
    evaluation = Evaluation("s", Participant(name, name, name, True), None, 96, 0)
    return ModelRun(name, evaluation, suite, turns, checks, {0: {}})


def ladder_of(base, builds, author, **changes):
    given = {"suite": author.suite, "questions": author.distinct_questions, "author": author}
    given |= {"memory": 99, "context": 512, "tolerance": 0.05, "sound_base": True}
    return QuantsRun(name="m", base_run=base, build_runs=builds, **given | changes)
