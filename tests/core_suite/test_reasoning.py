"""Solve each reasoning question from its own text, and check that it has one solution."""

import re
from collections import Counter
from datetime import datetime, timedelta
from itertools import combinations, permutations, product

DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]


def answers(question):
    lines = [reference.splitlines()[-1] for reference in question.references]
    assert all(line.startswith("Answer: ") for line in lines)
    return [line.removeprefix("Answer: ") for line in lines]


def only(candidates):
    candidates = list(candidates)
    assert len(candidates) == 1, candidates
    return candidates[0]


def find(pattern, text):
    """The groups of the one match of a pattern, wherever the text's lines wrap."""
    return only(re.findall(pattern, " ".join(text.split())))


def number(pattern, text):
    return int(find(pattern, text))


def times(text):
    """Every clock time in a text, as minutes after midnight."""
    return [int(h) * 60 + int(m) for h, m in re.findall(r"(\d\d):(\d\d)", text)]


def clock(minutes):
    return f"{minutes // 60:02}:{minutes % 60:02}"


def test_watering_count_restarts_from_the_early_day(core):
    question = core["reasoning-01"]
    first, second = question.turns
    gap = number(r"every (\d+) days", first)
    due = DAYS.index(find(r"did it on (\w+)", first)) + gap
    following = due - number(r"(\d+) day early", second) + gap
    assert answers(question) == [DAYS[due % 7], DAYS[following % 7]]


def test_one_cooking_rota_meets_every_restriction(core):
    question = core["reasoning-02"]
    first, second = question.turns
    cooks = re.split(r", | and ", find(r"\? (.+) each cook", first))
    follower, leader = find(r"(\w+) cooks the night right after (\w+)", first)
    early, late = find(r"(\w+) cooks earlier in the week than (\w+), but not the night", first)
    barred = re.findall(r"(\w+) can't do ([\w ]+)\.", first)
    rota = only(
        order
        for order in permutations(cooks)
        if order.index(follower) == order.index(leader) + 1
        and order.index(early) < order.index(late) - 1
        and not any(DAYS[order.index(cook)] in days for cook, days in barred)
    )
    shift = number(r"moves (\d+) nights later", second)
    moved = [rota[(night - shift) % len(rota)] for night in range(len(rota))]
    swapper, day = find(r"(\w+) swaps with whoever has landed on (\w+)", second)
    a, b = moved.index(swapper), DAYS.index(day)
    moved[a], moved[b] = moved[b], moved[a]
    assert answers(question) == [", ".join(rota), ", ".join(moved)]


def test_no_order_of_preparing_and_baking_allows_a_later_start(core):
    question = core["reasoning-03"]
    first = question.turns[0]
    rows = re.findall(r"- (\w+): prepare (\d+), bake (\d+), rest (\d+)", first)
    prepare, bake, rest = ({row[0]: int(row[i]) for row in rows} for i in (1, 2, 3))

    def duration(counter, oven):
        prepared, now = {}, 0
        for dish in counter:
            now = prepared[dish] = now + prepare[dish]
        now = ready = 0
        for dish in oven:
            now = max(now, prepared[dish]) + bake[dish]
            ready = max(ready, now + rest[dish])
        return ready

    def best(dishes):
        plans = [(duration(*plan), plan[1][0]) for plan in product(permutations(dishes), repeat=2)]
        shortest = min(plans)[0]
        return shortest, {opener for minutes, opener in plans if minutes == shortest}

    everything, openers = best(prepare)
    remainder, _ = best(prepare.keys() - {only(openers)})
    dinner = only(times(first))
    assert answers(question) == [clock(dinner - everything), clock(dinner - remainder)]


def test_one_pair_of_dead_parts_explains_every_charging_trial(core):
    question = core["reasoning-04"]
    first = question.turns[0]
    cables = find(r"cables \((.+?)\)", first).split(", ")
    plugs = find(r"plugs \((.+?)\)", first).split(", ")
    trials = {
        (cable, plug): result == "charges"
        for cable, plug, result in re.findall(r"- (\w+) cable, (\w+) plug: (\w+)", first)
    }
    dead = only(
        parts
        for parts in combinations(cables + plugs, number(r"Exactly (\d+)", first))
        if all(set(pair).isdisjoint(parts) == charges for pair, charges in trials.items())
    )
    untried = [p for p in product(cables, plugs) if set(p).isdisjoint(dead) and p not in trials]
    named = " and ".join(f"{part} {'cable' if part in cables else 'plug'}" for part in dead)
    assert answers(question) == [named, str(len(untried))]


def test_one_restaurant_is_both_open_and_step_free(core):
    question = core["reasoning-05"]
    first, second = question.turns
    day = find(r"out on (\w+)", first)
    name, journey = only(
        (name, int(minutes))
        for name, hours, access, minutes in re.findall(r"- (.+): (.+), (.+), (\d+) minutes", first)
        if hours != f"closed on {day}" and access == "no steps"
    )
    assert answers(question) == [name, clock(only(times(second)) - journey)]


def test_shared_free_weekends_match_a_walk_through_the_calendar(core):
    question = core["reasoning-06"]
    pattern = r"(\d+) days on, (\d+) days off, .+? (\w+day) (\d+ \w+ \d{4})"
    shifts = []
    for on, off, weekday, date in re.findall(pattern, question.turns[0]):
        start = datetime.strptime(date, "%d %B %Y")
        assert DAYS[start.weekday()] == weekday
        shifts.append((start, int(on), int(off)))

    def both_off(day):
        return all((day - start).days % (on + off) >= on for start, on, off in shifts)

    year = [shifts[0][0] + timedelta(days) for days in range(365)]
    free = [
        f"{day.day} {day:%B %Y}"
        for day in year
        if DAYS[day.weekday()] == "Saturday" and both_off(day) and both_off(day + timedelta(1))
    ]
    assert answers(question) == free[:2]


def test_latest_train_still_connects_with_a_ferry_in_time(core):
    question = core["reasoning-07"]
    first = question.turns[0]
    deadline, *ferries = times(first)
    past_the_hour = [int(minute) for minute in find(r"at (\d+) and (\d+) minutes past", first)]
    legs = re.findall(r"(\d+) minutes?\b(?! past)", first)
    ride, walk, boarding, crossing, to_church = map(int, legs)

    def on_time(departure):
        return any(
            departure + ride + walk + boarding <= ferry <= deadline - crossing - to_church
            for ferry in ferries
        )

    train = max(t for t in range(deadline) if t % 60 in past_the_hour and on_time(t))
    slack = max(delay for delay in range(deadline) if on_time(train + delay))
    assert answers(question) == [clock(train), f"{slack} minutes"]


def test_turn_passes_round_the_circle_after_a_skip_and_a_reverse(core):
    question = core["reasoning-08"]
    first, second = question.turns
    players = find(r"in this order: (.+), then back", first).split(", ")
    seat, direction = players.index(find(r"(\w+) just played", first)), 1
    up_next = []
    for turn in (first, second):
        for card in re.findall(r"\ban? (skip|reverse|ordinary) card", turn):
            if card == "reverse":
                direction = -direction
            seat += direction * (2 if card == "skip" else 1)
        up_next.append(players[seat % len(players)])
    assert answers(question) == up_next


def score_sheets(matches, table):
    """Every way to score the matches that uses up each team's points and goals exactly."""
    if not matches:
        if not any(any(row) for row in table.values()):
            yield {}
        return
    (home, away), *later = matches
    for goals in product(range(table[home][1] + 1), range(table[away][1] + 1)):
        left = dict(table)
        for team, (ours, theirs) in ((home, goals), (away, goals[::-1])):
            points, scored, conceded = table[team]
            earned = 3 if ours > theirs else 1 if ours == theirs else 0
            left[team] = (points - earned, scored - ours, conceded - theirs)
        if min(left[home] + left[away]) >= 0:
            for sheet in score_sheets(later, left):
                yield {(home, away): goals, **sheet}


def test_one_set_of_scores_produces_the_football_table(core):
    question = core["reasoning-09"]
    first, second = question.turns
    rows = re.findall(r"- (\w+): (\d+) points?, scored (\d+), conceded (\d+)", first)
    table = {team: tuple(map(int, row)) for team, *row in rows}
    sheet = only(score_sheets(list(combinations(table, 2)), table))
    asked = find(r"score in (\w+) v (\w+)", first)
    other = find(r"the (\w+) fielded .+ against the (\w+)", second)
    forfeit = tuple(map(int, find(r"(\d+)-(\d+) defeats", second)))
    corrected = sheet | {asked: forfeit, other: forfeit}
    assert corrected.keys() == sheet.keys()
    total = sum(map(sum, corrected.values()))
    assert answers(question) == ["{}-{}".format(*sheet[asked]), str(total)]


def test_ranked_vote_finds_each_winner_without_a_tie(core):
    question = core["reasoning-10"]
    ballots = [
        ranking.split(", ")
        for people, ranking in re.findall(r"- (\d+) people: (.+)", question.turns[0])
        for _ in range(int(people))
    ]

    def winner(running):
        votes = Counter(next(o for o in ballot if o in running) for ballot in ballots)
        leader, most = votes.most_common(1)[0]
        if 2 * most > len(ballots):
            return leader
        fewest = min(votes[option] for option in running)
        return winner(running - {only(o for o in running if votes[o] == fewest)})

    options = set(ballots[0])
    chosen = winner(options)
    assert answers(question) == [chosen, winner(options - {chosen})]
