"""Run the code in the coding references against worked examples and independent oracles."""

import random
import re
import sqlite3
from contextlib import closing
from datetime import date, datetime, timedelta
from fractions import Fraction
from itertools import product

import pytest

both_turns = pytest.mark.parametrize("turn", [0, 1])


def fenced(text):
    (code,) = re.findall(r"```\w+\n(.*?)```", text, re.DOTALL)
    return code


def load(text, name):
    namespace = {}
    exec(fenced(text), namespace)
    return namespace[name]


@both_turns
def test_photo_names_are_lowercased_hyphenated_and_padded(core, turn):
    photo_name = load(core["coding-01"].references[turn], "photo_name")
    assert photo_name("Lake Bled", 7) == "lake-bled-007.jpg"
    assert photo_name("Dar es Salaam", 0) == "dar-es-salaam-000.jpg"
    assert photo_name("OSLO", 1234) == "oslo-1234.jpg"


def test_photo_name_lowercases_the_extension(core):
    photo_name = load(core["coding-01"].references[1], "photo_name")
    assert photo_name("Hoi An", 42, ext="MOV") == "hoi-an-042.mov"


FLATMATES = ["Zoya", "bala", "Farhan", "anu"]


@both_turns
def test_equal_split_matches_dealing_out_rupees_alphabetically(core, turn):
    split_bill = load(core["coding-02"].references[turn], "split_bill")
    order = ["anu", "bala", "Farhan", "Zoya"]
    dealt = dict.fromkeys(order, 0)
    for total in range(30):
        assert split_bill(total, FLATMATES) == dealt
        dealt[order[total % 4]] += 1


def test_split_by_days_gives_each_rupee_to_whoever_is_furthest_below_their_share(core):
    split_bill = load(core["coding-02"].references[1], "split_bill")
    for total, *counts in product([0, 1, 7, 22], [0, 15, 30], [0, 30], [1, 15], [0, 7, 30]):
        days = dict(zip(FLATMATES, counts, strict=True))
        exact = {name: Fraction(total * days[name], sum(counts)) for name in days}
        dealt = dict.fromkeys(days, 0)
        for _ in range(total):
            dealt[min((dealt[n] - exact[n], n.lower(), n) for n in days)[2]] += 1
        assert split_bill(total, FLATMATES, days) == dealt


def prune_by_walking_back(dates, today, pinned=()):
    """Walk the calendar back from today, a week and then a month at a time."""
    keep = (set(pinned) | {today - timedelta(n) for n in range(7)}) & set(dates)
    for is_first_day, quota, index in (
        (lambda day: day.weekday() == 0, 3, 0),
        (lambda day: day.day == 1, 2, -1),
    ):
        period = []
        for day in (today - timedelta(n) for n in range(500)):
            if day in dates:
                period.append(day)
            if is_first_day(day):
                if quota and period and keep.isdisjoint(period):
                    keep.add(period[index])
                    quota -= 1
                period = []
    return sorted(day for day in set(dates) - keep if day <= today)


def backup_histories():
    rng = random.Random(3)
    for _ in range(200):
        today = date(2024, 12, 20) + timedelta(rng.randrange(60))
        days = [today - timedelta(n) for n in range(-10, rng.choice([20, 90, 400]))]
        yield rng.choices(days, k=rng.randrange(40)), today, rng.sample(days, 12)


@both_turns
def test_backup_pruning_matches_a_walk_through_the_calendar(core, turn):
    to_delete = load(core["coding-03"].references[turn], "to_delete")
    for dates, today, _ in backup_histories():
        assert to_delete(dates, today) == prune_by_walking_back(dates, today)


def test_only_pins_on_real_past_backups_cover_their_week_and_month(core):
    to_delete = load(core["coding-03"].references[1], "to_delete")
    for dates, today, pinned in backup_histories():
        assert to_delete(dates, today, pinned) == prune_by_walking_back(dates, today, pinned)


NOW = datetime(2025, 6, 10, 12)


def plant(name, waited, hours):
    watered = None if waited is None else NOW - timedelta(hours=waited)
    return {"name": name, "watered": watered, "hours": hours}


def test_the_watering_script_has_both_bugs_that_the_question_describes(core):
    thirsty = load(core["coding-04"].turns[0], "thirsty")
    assert thirsty([plant("basil", 100, 48)], NOW) == []
    assert thirsty([plant("fern", 20, 12), plant("mint", 13, 12)], NOW) == ["mint", "fern"]


@both_turns
def test_the_fixed_watering_script_lists_due_plants_longest_wait_first(core, turn):
    thirsty = load(core["coding-04"].references[turn], "thirsty")
    plants = [plant("fern", 12, 12), plant("basil", 49, 48), plant("mint", 13, 6)]
    assert thirsty([*plants, plant("aloe", 99.9, 100)], NOW) == ["basil", "mint", "fern"]
    assert thirsty([], NOW) == []


def test_new_plants_come_first_and_ties_are_alphabetical(core):
    thirsty = load(core["coding-04"].references[1], "thirsty")
    waits = {"yucca": None, "mint": 30, "ivy": None, "fern": 30, "sage": 9000}
    plants = [plant(name, waited, 24) for name, waited in waits.items()]
    assert thirsty(plants, NOW) == ["ivy", "yucca", "sage", "fern", "mint"]


HUMIDITIES = [0, 59.9, 60, 74.9, 75, 100]


@both_turns
def test_the_fan_steps_up_at_60_and_75(core, turn):
    fan_speed = load(core["coding-05"].references[turn], "fan_speed")
    assert [fan_speed(h) for h in HUMIDITIES] == ["off", "off", "low", "low", "high", "high"]


def test_the_fan_runs_a_step_slower_at_night(core):
    fan_speed = load(core["coding-05"].references[1], "fan_speed")
    assert [fan_speed(h, night=True) for h in HUMIDITIES] == ["off"] * 4 + ["low"] * 2


def fuel_logs():
    rng = random.Random(6)
    for _ in range(100):
        yield [
            (car, km, rng.uniform(5, 60), rng.random() < 0.6, rng.random() < 0.2)
            for car in ("polo", "bakkie")
            for km in rng.sample(range(0, 6000, 300), rng.randrange(10))
        ]


def stretches(log):
    """Yield (car, closing km, distance, litres, missed) by replaying the log in order."""
    opened, fuel, gap = {}, 0, False
    for car, km, litres, is_full, missed in sorted(log):
        fuel, gap = fuel + litres, gap or missed
        if is_full:
            if car in opened:
                yield car, km, km - opened[car], fuel, gap
            opened[car], fuel, gap = km, 0, False


def query(question, turn, log):
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(fenced(question.turns[0]))
        if turn == 0:
            db.executemany("INSERT INTO fills VALUES (?, ?, ?, ?)", [row[:4] for row in log])
        else:
            db.execute("ALTER TABLE fills ADD COLUMN missed INTEGER")
            db.executemany("INSERT INTO fills VALUES (?, ?, ?, ?, ?)", log)
        cursor = db.execute(fenced(question.references[turn]))
        return [column[0] for column in cursor.description], cursor.fetchall()


def test_fuel_use_per_stretch_matches_a_replay_of_the_log(core):
    for log in fuel_logs():
        rows = [(car, km, round(100 * fuel / d, 2)) for car, km, d, fuel, _ in stretches(log)]
        assert query(core["coding-06"], 0, log) == (["car", "km", "l_per_100km"], rows)


def test_fuel_use_per_car_skips_gaps_and_keeps_cars_without_a_stretch(core):
    for log in fuel_logs():
        rows = []
        for car in sorted({row[0] for row in log}):
            usable = [(d, fuel) for c, _, d, fuel, gap in stretches(log) if c == car and not gap]
            distance, fuel = sum(d for d, _ in usable), sum(f for _, f in usable)
            rows.append((car, round(100 * fuel / distance, 2) if usable else None))
        assert query(core["coding-06"], 1, log) == (["car", "l_per_100km"], rows)


@both_turns
def test_the_pattern_accepts_only_names_whose_every_part_is_allowed(core, turn):
    pattern = load(core["coding-07"].references[turn], "PATTERN")
    styles = [("_", "_184502"), ("-", "-WA0042")][: turn + 1]
    for prefix, separator, tail, copy, extension in product(
        ["IMG", "VID", "img", "PXL", ""],
        ["_", "-", ""],
        ["_184502", "_18450", "_1845021", "-184502", "-WA0042", "_WA0042", "-WA042", "-WA00421"],
        ["", " (2)", " (12)", "(2)", " ()", " 2"],
        [".jpg", ".mp4", ".JPG", ".png", "xjpg", ".jpg.bak"],
    ):
        name = f"{prefix}{separator}20240317{tail}{copy}{extension}"
        allowed = (
            prefix in ("IMG", "VID")
            and (separator, tail) in styles
            and copy in ("", " (2)", " (12)")
            and extension in (".jpg", ".mp4")
        )
        match = re.fullmatch(pattern, name)
        assert (match and match["date"]) == ("20240317" if allowed else None), name


@both_turns
def test_the_pattern_keeps_year_month_and_day_in_range(core, turn):
    pattern = load(core["coding-07"].references[turn], "PATTERN")
    for year, month, day in product([1999, 2000, 2099, 2100], range(21), range(41)):
        name = f"IMG_{year}{month:02}{day:02}_000000.jpg"
        allowed = 2000 <= year <= 2099 and 1 <= month <= 12 and 1 <= day <= 31
        assert bool(re.fullmatch(pattern, name)) == allowed, name


PURCHASES = [("food", 1200), ("train", 480), ("food", 650)]


def test_the_spending_script_gives_the_wrong_total_that_the_question_quotes(core):
    assert load(core["coding-08"].turns[0], "spent")(PURCHASES, "food") == 650


@both_turns
def test_the_fixed_spending_script_adds_up_one_category(core, turn):
    spent = load(core["coding-08"].references[turn], "spent")
    assert [spent(PURCHASES, kind) for kind in ("food", "train", "rent")] == [1850, 480, 0]


def test_spending_without_a_category_adds_up_everything(core):
    spent = load(core["coding-08"].references[1], "spent")
    assert (spent(PURCHASES), spent([])) == (2330, 0)


def knitting_row(rng, depth):
    """Build a row's text and its stitches side by side, so that nothing is parsed."""
    items, stitches = [], []
    for _ in range(rng.randint(1, 3)):
        kind, count = rng.randrange(3 if depth else 2), rng.choice([1, 2, 3, 12])
        if kind == 0:
            name = rng.choice(["k", "p", "yo", "m1", "k2tog", "p2tog", "ssk", "sl1"])
            items.append(name)
            stitches.append(name)
        elif kind == 1:
            name = rng.choice("kp")
            items.append(f"{name}{count}")
            stitches += [name] * count
        else:
            text, inner = knitting_row(rng, depth - 1)
            space = rng.choice(["", " "])
            items.append(f"({space}{text}{space}){space}x{count}")
            stitches += inner * count
    return rng.choice([",", ", ", " , "]).join(items), stitches


@both_turns
def test_knitting_rows_expand_to_the_stitches_they_were_built_from(core, turn):
    expand = load(core["coding-09"].references[turn], "expand")
    rng = random.Random(9)
    for _ in range(200):
        text, stitches = knitting_row(rng, 3)
        assert expand(text) == stitches, text


@pytest.mark.parametrize("stitches", range(26))
def test_a_starred_bracket_fills_the_needle_exactly_or_is_refused(core, stitches):
    expand = load(core["coding-09"].references[1], "expand")
    row = "k2, m1, (p, (yo, k2tog) x2) x*, (ssk, p2tog)x1"
    repeats = {6: 0, 11: 1, 16: 2, 21: 3}
    if stitches in repeats:
        middle = ["p", "yo", "k2tog", "yo", "k2tog"] * repeats[stitches]
        assert expand(row, stitches) == ["k", "k", "m1", *middle, "ssk", "p2tog"]
    else:
        with pytest.raises(ValueError, match="does not fit"):
            expand(row, stitches)


def test_the_stitch_count_is_ignored_without_a_star(core):
    assert load(core["coding-09"].references[1], "expand")("k2, p", 50) == ["k", "k", "p"]


@both_turns
@pytest.mark.parametrize(
    ("line", "factor", "expected"),
    [
        ("1 1/2 cups masa", Fraction(1, 4), "3/8 cups masa"),
        ("3/4 cup lard", 2, "1 1/2 cup lard"),
        ("2/3 cup milk", 3, "2 cup milk"),
        ("10 limes, cut in 4 ", Fraction(1, 4), "2 1/2 limes, cut in 4 "),
        ("2 10-inch tortillas", 3, "6 10-inch tortillas"),
        ("9-inch pan", 2, "9-inch pan"),
        ("bake for 20 minutes", 2, "bake for 20 minutes"),
        ("", 2, ""),
    ],
)
def test_only_the_leading_quantity_is_scaled(core, turn, line, factor, expected):
    assert load(core["coding-10"].references[turn], "scale")(line, factor) == expected


def test_both_ends_of_a_range_are_scaled(core):
    scale = load(core["coding-10"].references[1], "scale")
    assert scale("2-3 chiles", Fraction(1, 2)) == "1-1 1/2 chiles"
    assert scale("1/2-1 1/2 tsp salt", 3) == "1 1/2-4 1/2 tsp salt"
    assert scale("1 1/2-2 cups stock", 2) == "3-4 cups stock"
