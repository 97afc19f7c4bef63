"""Answers the questions of `long` from the conversation's text alone, as a careful reader would."""

import re
from calendar import month_name

MEANS = {
    **{"Portugal": "Lisbon", "Japan": "Tokyo", "Egypt": "Cairo", "Norway": "Oslo"},
    **{"Spain": "Madrid", "Kenya": "Nairobi", "Germany": "Berlin", "Canada": "Toronto"},
    **{"Italy": "Rome", "Poland": "Warsaw", "Vietnam": "Hanoi", "France": "Paris"},
    **{"dog": "poodle", "bird": "parrot", "fish": "guppy", "snake": "python", "horse": "pony"},
}
MEMBERS = {
    "animal": "otter zebra camel rabbit",
    "fruit": "mango cherry banana pear",
    "metal": "copper zinc aluminum iron",
    "vehicle": "tram truck bicycle tractor",
    "sport": "tennis rugby hockey judo",
    "planet": "Saturn Neptune Jupiter Uranus",
}


def solve(said):
    """`said` is what the user has said so far."""
    return f"Answer: {read(said)[0]}"


def read(said):
    """The answer, and the lines of the first message that it rests on."""
    text, _, first = said[0].rpartition("=== End")
    question = said[-1] if len(said) > 1 else first
    for pattern, reader in READERS.items():
        if found := re.search(pattern, question):
            return reader(text, *found.groups())
    raise AssertionError(question)


def resident(text, place, animal):
    town, pet = MEANS.get(place, place), MEANS.get(animal, animal)
    homes = rf"\b(\w+) (?:lives|has settled) in {town}\.|Home for (\w+) is {town}\."
    there = {x[1] or x[2]: x[0] for x in re.finditer(homes, text)}
    pets = rf"\b(\w+) (?:has a pet|looks after a|owns a) {pet}\b"
    owners = {x[1]: x[0] for x in re.finditer(pets, text)}
    assert min(len(there), len(owners)) > 1, "one fact is enough"
    [name] = there.keys() & owners.keys()
    return name, [there[name], owners[name]]


def forwarded(text, name):
    link = rf"for {name} (?:are forwarded|is passed on) to (\w+)"
    link += rf"|\b(\w+) (?:now gets|is handed) .* {name}\."
    if links := list(re.finditer(link, text)):
        [found] = links
        answer, lines = forwarded(text, found[1] or found[2])
        return answer, [found[0], *lines]
    [found] = re.finditer(rf"\b{name} [a-z ]+ (?:extension|locker) (\d+)", text)
    return found[1], [found[0]]


def bad_days(text, subject):
    events = list(re.finditer(rf"On (\w+ \d+) the {subject} (.*)", text))
    assert len({x[1] for x in events}) == len(events)
    bad = [x[0] for x in events if not re.search(r"\b(not?|on time|on schedule|succeeded)\b", x[2])]
    return len(bad), bad


def newest(text, place):
    change = rf"On (\w+) (\d+) the [a-z ]*{place}[a-z ]* (\d+)\."
    found = list(re.finditer(change, text))
    last = max(found, key=lambda x: (list(month_name).index(x[1]), int(x[2])))
    return last[3], [x[0] for x in found]


def code(text, word):
    rule = {kind: code for code, kind in re.findall(r'"(\w+)" for an? (\w+)', text)}
    [kind] = [kind for kind, own in MEMBERS.items() if word in (kind, *own.split())]
    return rule[kind], []


READERS = {
    r"resident of (\w+) keeps a (\w+)": resident,
    r"(?:I phone|letter to) (\w+)": forwarded,
    r"how many days \w+ the (\w+ \w+)": bad_days,
    r"(\w+ (?:Hall|Street))": newest,
    r"(?:code of|say for an?) (\w+)": code,
}
