"""The five kinds of question. Each states its facts in sentences that can stand anywhere."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product

from localbench.suites.fresh.parts import Dice, Exchange, Level, choice, number
from localbench.suites.fresh.vocabulary import MONTHS, THINGS
from localbench.suites.long.filler import SURNAMES


@dataclass(frozen=True)
class Task:
    exchange: Exchange
    facts: Sequence[str] = ()
    # Makes a sentence that looks like one of the facts, and is about something else.
    lookalike: Callable[[Dice], str] | None = None
    # What is said before the document.
    rule: str = ""


_COUNTRIES = {
    **{"Lisbon": "Portugal", "Tokyo": "Japan", "Cairo": "Egypt", "Oslo": "Norway"},
    **{"Madrid": "Spain", "Nairobi": "Kenya", "Berlin": "Germany", "Toronto": "Canada"},
    **{"Rome": "Italy", "Warsaw": "Poland", "Hanoi": "Vietnam", "Paris": "France"},
}
_PETS = {"poodle": "dog", "parrot": "bird", "guppy": "fish", "python": "snake", "pony": "horse"}
_HOMES = ("{} lives in {}.", "{} has settled in {}.", "Home for {} is {}.")
_OWNS = ("{} has a pet {}.", "{} looks after a {} at home.", "{} owns a {}.")


def facts(dice: Dice, level: Level, names: Sequence[str]) -> Task:
    """Each town and each pet is shared, so only both facts together name one person."""
    towns = dice.several(list(_COUNTRIES), 2)
    pairs = list(product(towns, dice.several(list(_PETS), 3 if level == 3 else 2)))
    people = dict(zip(names, pairs, strict=False))
    stated = [dice.pick(_HOMES).format(name, town) for name, (town, _) in people.items()]
    stated += [dice.pick(_OWNS).format(name, pet) for name, (_, pet) in people.items()]
    town, pet = people[who := dice.pick(list(people))]
    # From level 2, the question does not use the document's words.
    place, animal = _COUNTRIES[town] if level > 1 else town, _PETS[pet] if level > 2 else pet
    asked = f"Which resident of {place} keeps a {animal}?"
    elsewhere = [x for x in _COUNTRIES if x not in towns]

    def lookalike(dice: Dice) -> str:
        return dice.pick(_HOMES).format(f"Dr {dice.pick(SURNAMES)}", dice.pick(elsewhere))

    return Task(choice(asked, who, sorted(people)), dice.shuffled(stated), lookalike)


# The ways to state a link, the ways to state the chain's end, and the question.
_CHAINS = (
    (
        ("Calls for {0} are forwarded to {1}.", "{1} now gets the calls meant for {0}."),
        ("{} picks up on extension {}.", "{} answers at extension {}."),
        "If I phone {}, which extension rings in the end?",
    ),
    (
        ("Mail for {0} is passed on to {1}.", "{1} is handed any mail for {0}."),
        ("{} stores all mail in locker {}.", "{} puts mail in locker {}."),
        "In which locker does a letter to {} end up?",
    ),
)
_RIVAL_CHAINS = 2


def chain(dice: Dice, level: Level, names: Sequence[str]) -> Task:
    """As many links as the level, and then a number. Other chains end in other numbers."""
    links, ends, question = dice.pick(_CHAINS)
    numbers, stated = dice.several(range(100, 500), 1 + _RIVAL_CHAINS), []
    for n, value in enumerate(numbers):
        people = names[n * (level + 1) : (n + 1) * (level + 1)]
        stated += [dice.pick(links).format(*pair) for pair in pairwise(people)]
        stated.append(dice.pick(ends).format(people[-1], value))

    def lookalike(dice: Dice) -> str:
        surname = dice.between(0, len(SURNAMES) - 1)
        return dice.pick(ends).format(f"Dr {SURNAMES[surname]}", 500 + 13 * surname)

    return Task(number(question.format(names[0]), numbers[0]), dice.shuffled(stated), lookalike)


_CODE_NAMES = ("Falcon", "Juniper", "Marlin", "Orion", "Willow", "Cobalt", "Aurora", "Summit")
# The subject, the events that count, those that do not, and the question.
_EVENTS = (
    (
        "the {} ferry",
        ("left late", "was delayed", "sailed behind schedule"),
        ("left on time", "was not delayed", "sailed on schedule"),
        "On how many days was the {} ferry not punctual?",
    ),
    (
        "the {} backup",
        ("failed", "crashed", "ended in an error"),
        ("succeeded", "did not fail", "ended with no error"),
        "On how many days did the {} backup go wrong?",
    ),
)


def count(dice: Dice, level: Level, names: Sequence[str]) -> Task:
    subject, hits, misses, question = dice.pick(_EVENTS)
    name, *others = dice.shuffled(_CODE_NAMES)
    total = dice.between(*{1: (1, 4), 2: (3, 6), 3: (5, 9)}[level])
    events = [*(dice.pick(hits) for _ in range(total)), *(dice.pick(misses) for _ in range(level))]

    def said(day: int, name: str, event: str) -> str:
        return f"On {_date(day)} {subject.format(name)} {event}."

    def lookalike(dice: Dice) -> str:
        return said(dice.pick(_DAYS), dice.pick(others), dice.pick((*hits, *misses)))

    days = dice.several(_DAYS, len(events))
    stated = [said(day, name, event) for day, event in zip(days, events, strict=True)]
    return Task(number(question.format(name), total), dice.shuffled(stated), lookalike)


_PLACES = ("Garden", "Harbor", "Maple", "Tower", "Bridge", "Meadow", "Station", "Market")
# The subject, and the question.
_SETTINGS = (
    ("the fee for {} Hall", "Going by the dates, what is the newest fee for {} Hall?"),
    ("the {} Street quota", "Going by the dates, what quota does {} Street have now?"),
)
_CHANGES = ("On {} {} became {}.", "On {} {} was set to {}.", "On {} {} changed to {}.")


def latest(dice: Dice, level: Level, names: Sequence[str]) -> Task:
    """The dates are out of order, so the last mention need not be the latest."""
    subject, question = dice.pick(_SETTINGS)
    name, *others = dice.shuffled(_PLACES)
    *days, last = sorted(dice.several(_DAYS, {1: 2, 2: 4, 3: 6}[level] + 1))
    *values, refused = dice.several(range(100, 1000), len(days) + 1)

    def said(dice: Dice, day: int, name: str, value: int) -> str:
        return dice.pick(_CHANGES).format(_date(day), subject.format(name), value)

    def lookalike(dice: Dice) -> str:
        return said(dice, dice.pick(_DAYS), dice.pick(others), dice.between(100, 999))

    stated = [said(dice, day, name, value) for day, value in zip(days, values, strict=True)]
    if level > 1:
        plan = f"a plan to make {subject.format(name)} {refused}"
        stated.append(f"On {_date(last)} {plan} was rejected.")
    return Task(number(question.format(name), values[-1]), dice.shuffled(stated), lookalike)


_CLASSES = {
    "an animal": ("otter", "zebra", "camel", "rabbit"),
    "a fruit": ("mango", "cherry", "banana", "pear"),
    "a metal": ("copper", "zinc", "aluminum", "iron"),
    "a vehicle": ("tram", "truck", "bicycle", "tractor"),
    "a sport": ("tennis", "rugby", "hockey", "judo"),
    "a planet": ("Saturn", "Neptune", "Jupiter", "Uranus"),
}


def instruction(dice: Dice, level: Level, names: Sequence[str]) -> Task:
    """The rule names a class. From level 2, the question names only a member of it."""
    classes = dice.several(list(_CLASSES), {1: 3, 2: 4, 3: 6}[level])
    codes = dict(zip(classes, dice.several(THINGS, len(classes)), strict=True))
    table = ", ".join(f'"{code}" for {name}' for name, code in codes.items())
    rule = f"A rule for later: when I ask for the code of a word, say {table}."
    chosen = dice.pick(classes)
    asked = f"By my rule, what is the code of {dice.pick(_CLASSES[chosen])}?"
    if level == 1:
        asked = f"By my rule, which word do you say for {chosen}?"
    return Task(choice(asked, codes[chosen], sorted(codes.values())), rule=rule)


def with_ending(task: Task) -> Exchange:
    """Every turn says how to answer, so that only one kind tests the memory of an instruction."""
    # Told to end with "Answer:", a small model often writes only that.
    ending = "Reply with only the result."
    return replace(task.exchange, asked=f"{task.exchange.asked} {ending}")


# The days of a year whose months have 28.
_DAYS = range(12 * 28)


def _date(day: int) -> str:
    return f"{MONTHS[day // 28]} {day % 28 + 1}"
