"""Derive the extraction references from the text of their questions."""

import csv
import json
import re
from collections import Counter
from datetime import date, datetime, timedelta
from itertools import pairwise

import pytest

DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
CLOCK = r"(\d+:\d\d [ap]m)"
STAMP = "%Y-%m-%d %H:%M"
MINUTE = timedelta(minutes=1)
DAY = timedelta(days=1)


def answer(question, turn):
    """Parse a fenced reference: JSON as it is, CSV as rows, header first, with numbers read."""
    kind, body = re.fullmatch(r"```(json|csv)\n(.*)\n```", question.references[turn], re.S).groups()
    if kind == "json":
        return json.loads(body)
    return [
        [float(cell) if re.fullmatch(r"[\d.]+", cell) else cell for cell in row]
        for row in csv.reader(body.splitlines())
    ]


def find(pattern, text):
    """Return the groups of the only match, ignoring where the text's lines are wrapped."""
    (groups,) = re.findall(pattern, " ".join(text.split()))
    return groups


def clock(text):
    time = datetime.strptime(text, "%I:%M %p")
    return timedelta(hours=time.hour, minutes=time.minute)


def test_parcel_details_come_from_the_message_and_carry_over_to_csv(core):
    question = core["extraction-01"]
    shop, locker, code = find(r"from (.+) is waiting in locker (\d+).*: (\d+)", question.turns[0])
    assert answer(question, 0) == {"shop": shop, "locker": int(locker), "code": code}
    assert answer(question, 1) == [["shop", "locker", "code"], [shop, int(locker), int(code)]]


def test_receipt_products_net_out_discounts_and_voids_and_match_the_total(core):
    question = core["extraction-02"]
    cents, product = Counter(), None
    for name, amount in re.findall(r"^ *(?:VOID )?(\w+).* (-?\d+,\d\d)$", question.turns[0], re.M):
        product = product if name == "DISCOUNT" else name
        cents[product] += int(amount.replace(",", ""))
    total, cash, change = (cents.pop(key) for key in ("TOTAL", "CASH", "CHANGE"))
    assert cents.total() == total == cash - change
    assert answer(question, 0) == {name: value / 100 for name, value in cents.items() if value}


def test_the_flatmate_owes_half_of_the_products_in_the_price_band(core):
    question = core["extraction-02"]
    low, high = map(float, find(r"between ([\d.]+) and ([\d.]+)", question.turns[1]))
    shares = {name: cost / 2 for name, cost in answer(question, 0).items() if low < cost < high}
    assert answer(question, 1) == pytest.approx({**shares, "total": sum(shares.values())})


def test_iftar_parties_follow_from_replaying_the_chat(core):
    question = core["extraction-03"]
    text = question.turns[0]
    # (speaker, words in the chat, change in the speaker's adults, change in their children)
    changes = [
        ("Yusuf", "Me, my wife and our three kids", 2, 3),
        ("Leila", "Just me", 1, 0),
        ("Tariq", "Me, my wife and the toddler", 2, 1),
        ("Noor", "Me and my two little ones", 1, 2),
        ("Leila", "she'll come with me", 1, 0),
        ("Yusuf", "she's out", 0, -1),
        ("Noor", "We're out", -1, -2),
        ("Hamid", "Coming alone, and empty-handed", 1, 0),
        ("Leila", "bring your kids with me", 0, 2),
        ("Tariq", "Brother confirmed, without his wife", 1, 0),
        ("Tariq", "mine is staying home with the toddler", -1, -1),
        ("Yusuf", "Can my nephew come", 0, 1),
        ("Yusuf", "he has a fever and is staying home", 0, -1),
    ]
    adults, children = Counter(), Counter()
    for name, words, more_adults, more_children in changes:
        assert re.search(f"^{name}: .*{words}", text, re.M), words
        adults[name] += more_adults
        children[name] += more_children
    dishes = {
        "Yusuf": find(r"(\w+) from us.*Tariq, swap dishes\? Tariq: Deal", text).lower(),
        "Tariq": find(r"We'll bring (\w+)", text),
        "Leila": find(r"little ones, with (\w+).*make your dish instead of mine", text),
    }
    assert answer(question, 0) == [
        {"name": name, "adults": count, "children": children[name], "dish": dishes.get(name)}
        for name, count in adults.items()
        if count
    ]


def test_iftar_portions_follow_from_the_parties_and_the_news(core):
    question = core["extraction-03"]
    dropped = find(r"Leila: Just me, with (\w+)", question.turns[0])
    host, child = find(r"(\w+)'s mum has cancelled.*child is (\d\.\d+)", question.turns[1])
    rows = []
    for party in answer(question, 0):
        portions = party["adults"] - (party["name"] == host) + party["children"] * float(child)
        rows.append([party["name"], portions, party["dish"] or dropped])
    rows.sort(key=lambda row: -row[1])
    assert answer(question, 1) == [["name", "portions", "dish"], *rows]


def test_school_events_are_those_for_her_year_with_dates_resolved(core):
    question = core["extraction-04"]
    text = question.turns[0]
    year = int(find(r"is in Year (\d)", text))
    sent = datetime.strptime(find(r"Monday (\d+ \w+ \d{4})", text), "%d %B %Y").date()
    assert sent.weekday() == 0
    month = [sent.replace(day=day) for day in range(1, 32)]
    dates = {
        "last Friday of this month": max(day for day in month if day.weekday() == 4),
        "this Thursday": sent + 3 * DAY,
        "Tuesday of next week": sent + 8 * DAY,
        "19 March but will now be two days later": sent.replace(day=19) + 2 * DAY,
    }
    events = []
    lines = re.findall(r"^(?:The )?(.+?) for (?:all years|Years (\d) to (\d))(.*)", text, re.M)
    for name, low, high, rest in lines:
        if "cancelled" not in rest and int(low or year) <= year <= int(high or year):
            (day,) = (day for words, day in dates.items() if words in rest)
            cost = 0 if "free" in rest else float(find(r"\$(\d+(?:\.\d+)?)", rest))
            events.append({"event": name, "date": str(day), "cost": cost})
    assert answer(question, 0) == sorted(events, key=lambda event: event["date"])


def test_school_payments_fall_two_weekdays_before_each_paid_event(core):
    question = core["extraction-04"]
    rows = [["pay_by", "event", "cost"]]
    for event in answer(question, 0):
        before = (date.fromisoformat(event["date"]) - n * DAY for n in range(1, 7))
        weekdays = [day for day in before if day.weekday() < 5]
        if event["cost"]:
            rows.append([str(weekdays[1]), event["event"], event["cost"]])
    assert answer(question, 1) == rows


@pytest.mark.parametrize(("turn", "factor"), [(0, 1), (1, 2)])
def test_the_shopping_list_has_the_counted_items_and_then_doubles(core, turn, factor):
    question = core["extraction-05"]
    rows = [[item, int(n) * factor] for n, item in re.findall(r"(\d+) (\w+)", question.turns[0])]
    assert answer(question, turn) == [["item", "quantity"], *rows]


def utc_offsets(text):
    zones = re.findall(r"(\w{3}) is UTC\+(\d):(\d\d)", text)
    return {airport: timedelta(hours=int(h), minutes=int(m)) for airport, h, m in zones}


def test_flights_include_the_schedule_changes_and_land_in_local_time(core):
    question = core["extraction-06"]
    text = question.turns[0]
    offsets = utc_offsets(text)
    delays = dict(re.findall(r"(ZK\d+) now leaves (\d+) minutes later", text))
    legs = re.findall(r"^(ZK\d+) (\w+) to (\w+), (.+), flight time (\d+)h (\d+)m", text, re.M)
    flights = []
    for flight, origin, destination, when, hours, minutes in legs:
        if f"{flight} is cancelled" in text:
            continue
        departs = datetime.strptime(when, "%d %b %Y at %I:%M %p")
        departs += int(delays.get(flight, 0)) * MINUTE
        arrives = departs + timedelta(hours=int(hours), minutes=int(minutes))
        arrives += offsets[destination] - offsets[origin]
        times = {"departs": departs.strftime(STAMP), "arrives": arrives.strftime(STAMP)}
        flights.append({"flight": flight, "from": origin, "to": destination, **times})
    assert answer(question, 0) == flights


def test_layovers_and_journey_time_follow_from_the_flights(core):
    question = core["extraction-06"]
    offsets, flights = utc_offsets(question.turns[0]), answer(question, 0)

    def take_off(flight):
        return datetime.strptime(flight["departs"], STAMP) - offsets[flight["from"]]

    def landing(flight):
        return datetime.strptime(flight["arrives"], STAMP) - offsets[flight["to"]]

    assert answer(question, 1) == {
        "layovers": {a["to"]: (take_off(b) - landing(a)) / MINUTE for a, b in pairwise(flights)},
        "total_minutes": (landing(flights[-1]) - take_off(flights[0])) / MINUTE,
    }


def test_meter_readings_skip_the_estimate_and_take_the_correction(core):
    question = core["extraction-07"]
    text = question.turns[0]
    readings = dict(re.findall(r"^(\d+\.\d+) - (?!.*estimated).*electricity (\d+)", text, re.M))
    day, corrected = find(r"on (\d+\.\d+), it should be (\d+)", text)
    assert sorted(readings[day]) == sorted(corrected)
    readings[day] = corrected
    year = find(r"all from (\d{4})", text)
    rows = [
        [str(datetime.strptime(f"{day}.{year}", "%d.%m.%Y").date()), int(reading)]
        for day, reading in readings.items()
    ]
    assert answer(question, 0) == [["date", "reading"], *sorted(rows)]


def test_daily_electricity_use_follows_from_consecutive_readings(core):
    question = core["extraction-07"]
    rows = [["from", "to", "kwh", "kwh_per_day"]]
    for (start, low), (end, high) in pairwise(answer(question, 0)[1:]):
        days = (date.fromisoformat(end) - date.fromisoformat(start)).days
        rows.append([start, end, high - low, round((high - low) / days, 1)])
    assert answer(question, 1) == rows


def test_the_vet_appointment_and_leaving_time_are_on_the_24_hour_clock(core):
    question = core["extraction-08"]
    time = datetime.min + clock(find(rf"vaccination is on \w+ at {CLOCK}", question.turns[0]))
    leave = time - int(find(r"(\d+) minutes before", question.turns[1])) * MINUTE
    assert list(question.references) == [f"{time:%H:%M}", f"{leave:%H:%M}"]


def test_the_timesheet_resolves_relative_days_and_applies_the_corrections(core):
    question = core["extraction-09"]
    text = question.turns[0]
    weekday, sent = find(r"(\w+) (\d+ \w+ \d{4}), morning", text)
    sent = datetime.strptime(sent, "%d %B %Y")
    assert DAYS[sent.weekday()] == weekday
    monday = sent - sent.weekday() * DAY

    start, end = map(clock, find(f"last week I did {CLOCK} to {CLOCK}.*half an hour later", text))
    longer = int(find(r"finished (\d+) minutes later.*really the day after that", text)) * MINUTE
    evening = clock(find(f"Saturday just gone was {CLOCK} until twenty to one", text))
    *full_day, dentist = find(rf"this week was {CLOCK} to {CLOCK}, less the (\d+) minutes", text)
    arrived = clock(find(f"Yesterday I came at {CLOCK} and forgot", text))
    morning = clock(find(f"Tomorrow I'm booked from {CLOCK} to noon.*extra quarter", text))
    shifts = [
        (monday - 7 * DAY, start + 30 * MINUTE, end, 0),
        (monday - 5 * DAY, start, end + longer, 0),
        (monday - 2 * DAY, evening, DAY + clock("1:00 am") - 20 * MINUTE, 0),
        (monday, *map(clock, full_day), int(dentist)),
        (sent - DAY, arrived, None, 0),
        (sent + DAY, morning, clock("12:00 pm") + 15 * MINUTE, 0),
    ]
    assert answer(question, 0) == [
        {
            "date": f"{day:%Y-%m-%d}",
            "start": f"{day + start:%H:%M}",
            "end": end and f"{day + end:%H:%M}",
            "minutes": end and (end - start) / MINUTE - away,
        }
        for day, start, end, away in shifts
    ]


def test_the_babysitter_is_paid_by_the_minute_with_a_night_rate(core):
    question = core["extraction-09"]
    left = clock(find(f"left at {CLOCK}", question.turns[1])) // MINUTE
    day_rate, night_rate = map(int, re.findall(r"(\d+) euros", question.turns[1]))
    rows = []
    for shift in answer(question, 0):
        start = int(shift["start"][:2]) * 60 + int(shift["start"][3:])
        minutes = shift["minutes"] or left - start
        hours = [minute // 60 % 24 for minute in range(start, start + minutes)]
        euros = sum(day_rate if 6 <= hour < 22 else night_rate for hour in hours) / 60
        rows.append([shift["date"], minutes, euros])
    total = ["total", sum(row[1] for row in rows), sum(row[2] for row in rows)]
    assert answer(question, 1) == [["date", "minutes", "euros"], *rows, total]


def test_fridges_for_sale_have_current_prices_and_widths_in_centimetres(core):
    question = core["extraction-10"]
    centimetres = {"mm": 0.1, "cm": 1, "m": 100, "inches": 2.54}
    fridges = {}
    for seller, post in re.findall(r"^(\w+): (.+)", question.turns[0], re.M):
        post = post.lower().replace(",", "").replace("free delivery", "delivery 0")
        if "sold" in post:
            del fridges[seller]
        elif "off the price" in post:
            fridges[seller]["price"] -= int(find(r"(\d+) off", post))
        else:
            width = re.search(r"([\d.]+) (\w+) wide", post)
            delivery = re.search(r"delivery (\d+)", post)
            fridges[seller] = {
                "seller": seller,
                "price": int(find(r"asking (\d+)", post)),
                "width_cm": width and round(float(width[1]) * centimetres[width[2]]),
                "delivery": delivery and int(delivery[1]),
            }
    assert answer(question, 0) == list(fridges.values())


def test_fridges_known_to_fit_are_ranked_by_delivered_cost(core):
    question = core["extraction-10"]
    gap, van = map(int, find(r"(\d+) cm wide.*van for (\d+)", question.turns[1]))
    totals = sorted(
        (row["price"] + (van if row["delivery"] is None else row["delivery"]), row["seller"])
        for row in answer(question, 0)
        if row["width_cm"] is not None and row["width_cm"] <= gap
    )
    assert answer(question, 1) == [{"seller": seller, "total": total} for total, seller in totals]
