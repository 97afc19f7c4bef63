"""Recompute each math reference from the figures that its question prints."""

import re
from collections import Counter
from datetime import date, datetime, timedelta
from fractions import Fraction
from itertools import combinations, count, product


def figures(question):
    """For each turn, the numbers in its text, in order."""
    pattern = r"\d+(?:,\d{3})*(?:\.\d+)?"
    return [
        [Fraction(number.replace(",", "")) for number in re.findall(pattern, turn)]
        for turn in question.turns
    ]


def answers(question):
    lines = [reference.splitlines()[-1] for reference in question.references]
    assert all(line.startswith("Answer: ") for line in lines)
    return [line.removeprefix("Answer: ") for line in lines]


def two_places(value):
    assert (value * 100).denominator == 1, "the answer would depend on a rounding rule"
    return f"{float(value):.2f}"


def test_flour_shortfall_is_bought_in_whole_bags(core):
    question = core["math-01"]
    (batches, each, have), (bag, price) = figures(question)
    short = batches * each - have
    bags = next(n for n in count() if n * bag >= short)
    assert answers(question) == [f"{short} g", f"R${bags * price}"]


def test_electricity_is_billed_unit_by_unit_in_slabs(core):
    question = core["math-02"]
    (old, new, first, low, second, middle, high, fixed, duty), (cut,) = figures(question)

    def bill(units):
        energy = sum(
            low if unit < first else middle if unit < first + second else high
            for unit in range(units)
        )
        return energy * (1 + duty / 100) + fixed

    used = int(new - old)
    total = bill(used)
    allowed = next(units for units in range(used, 0, -1) if bill(units) <= total - cut)
    assert answers(question) == [f"₹{two_places(total)}", f"{allowed} units"]


def test_skipped_loan_payment_costs_the_penalty_and_compound_interest(core):
    question = core["math-03"]
    (loan, rate, instalment, skipped, penalty), () = figures(question)

    def payments(skip):
        balance, paid = loan, []
        for month in range(1, 100):
            cents = balance * rate
            assert cents % 1 != Fraction(1, 2), "a half cent could round either way"
            balance += Fraction(round(cents), 100)
            if month == skip:
                balance += penalty
                continue
            paid.append(min(instalment, balance))
            balance -= paid[-1]
            if not balance:
                return paid
        raise AssertionError("the loan is never repaid")

    late, punctual = payments(skipped), payments(None)
    saving = sum(late) - sum(punctual)
    assert answers(question) == [f"R{two_places(late[-1])}", f"R{two_places(saving)}"]


def test_paint_is_bought_in_the_cheapest_mix_of_tins(core):
    question = core["math-04"]
    room, tins = figures(question)
    length, width, height, door_w, door_h, windows, window_w, window_h, coats, coverage = room
    area = 2 * (length + width) * height - door_w * door_h - windows * window_w * window_h
    litres = area * coats / coverage
    sizes, prices = tins[::2], tins[1::2]
    cheapest = min(
        sum(n * price for n, price in zip(basket, prices, strict=True))
        for basket in product(*(range(litres // size + 2) for size in sizes))
        if sum(n * size for n, size in zip(basket, sizes, strict=True)) >= litres
    )
    assert answers(question) == [f"{two_places(litres)} litres", f"€{cheapest}"]


def test_saved_fares_pay_for_the_bicycle_in_whole_weeks(core):
    question = core["math-05"]
    (out, back, days), (bicycle,) = figures(question)
    weekly = (out + back) * days
    assert answers(question) == [f"{weekly} shillings", f"{bicycle / weekly} weeks"]


def test_hut_odds_match_a_count_of_every_draw(core):
    question = core["math-06"]
    (*stock, drawn, wood, clay, gold_limit), () = figures(question)
    kinds = ["wood", "clay", "gold", "wool"]
    bag = [kind for kind, n in zip(kinds, stock, strict=True) for _ in range(int(n))]
    hands = [Counter(hand) for hand in combinations(bag, int(drawn))]

    def missing(hand):
        return max(0, wood - hand["wood"]) + max(0, clay - hand["clay"])

    builds = [hand for hand in hands if missing(hand) <= min(gold_limit, hand["gold"])]
    need_gold = [hand for hand in builds if missing(hand)]
    assert answers(question) == [
        str(Fraction(len(builds), len(hands))),
        str(Fraction(len(need_gold), len(builds))),
    ]


def test_brine_reaches_each_strength_exactly(core):
    question = core["math-07"]
    (weight, weak, strong), (poured, mild) = figures(question)
    salt = weight * weak / 100
    added = next(g for g in range(10_000) if (salt + g) / (weight + g) == strong / 100)
    left = weight + added - poured
    water = next(g for g in range(10_000) if left * strong / (left + g) == mild)
    assert answers(question) == [f"{added} g", f"{water} g"]


def test_unread_pages_divide_evenly_among_the_days(core):
    question = core["math-08"]
    (pages, read, days), (minutes,) = figures(question)
    daily = (pages - read) / days
    assert answers(question) == [f"{daily} pages", f"{daily * minutes} minutes"]


def test_no_charging_plan_arrives_earlier_than_the_reference(core):
    question = core["math-09"]
    trip, (upgraded,) = figures(question)
    distance, hour, minute, battery, start, speed, used, per_km, reserve = trip[:9]
    first_km, fast, fast_until, medium, medium_until, slow, second_km, constant, stop = trip[9:]

    def drain(km):
        """Battery percentage that a distance uses."""
        return km * used / per_km / battery * 100

    def first_power(level):
        return fast if level < fast_until else medium if level < medium_until else slow

    def stop_minutes(arrive, leave, power):
        assert arrive.denominator == leave.denominator == 1, "the search is in whole percent"
        levels = range(int(arrive), int(leave))
        return stop + sum(battery / 100 / power(level) * 60 for level in levels) if levels else 0

    def arrival(second_power):
        at_first = start - drain(first_km)
        assert at_first >= reserve
        stops = []
        for leave_first in range(int(at_first), 101):
            at_second = leave_first - drain(second_km - first_km)
            leave_second = max(at_second, reserve + drain(distance - second_km))
            if at_second >= reserve and leave_second <= 100:
                stops.append(
                    stop_minutes(at_first, leave_first, first_power)
                    + stop_minutes(at_second, leave_second, lambda _: second_power)
                )
        return hour * 60 + minute + distance / speed * 60 + min(stops)

    before, after = arrival(constant), arrival(upgraded)
    assert answers(question) == [f"{before // 60}:{before % 60!s:0>2}", f"{before - after} minutes"]


def test_trip_transfer_leaves_minh_paying_a_fair_share(core):
    question = core["math-10"]
    (guesthouse, *nights, food, petrol), (sent, refund) = figures(question)

    def transfer(lodging):
        owed = lodging * nights[1] / sum(nights) + (food + petrol) / len(nights) - food
        assert owed.denominator == 1
        return owed

    due = [transfer(guesthouse), transfer(guesthouse - refund) - sent]
    assert answers(question) == [f"¥{int(yen):,}" for yen in due]


def test_julian_birthdays_are_converted_by_counting_days(core):
    question = core["humanities-06"]

    def gregorian(text):
        written = datetime.strptime(text, "%d %B %Y")
        # Julian 5 October 1582 was Gregorian 15 October, and every fourth Julian year is leap.
        leap_days = (written.year - (written.month < 3)) // 4 - 1582 // 4
        days = written.replace(year=1582).date() - date(1582, 10, 5)
        day = date(1582, 10, 15) + days + timedelta(365 * (written.year - 1582) + leap_days)
        return f"{day.day} {day:%B %Y}"

    (church, papers), cousins = (re.findall(r"\d+ [A-Z]\w+ \d{4}", t) for t in question.turns)
    assert gregorian(church) == papers
    assert f"{church} is exactly {papers}" in question.reference(1)
    assert len(cousins) == 2
    for born in cousins:
        assert f"{born} is {gregorian(born)}" in question.reference(2)
