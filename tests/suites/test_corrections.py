"""Derive the corrected MT-Bench references again, and run the official code that they replace."""

import json
import math
import random
import re
import statistics
import tracemalloc
from fractions import Fraction
from itertools import combinations, permutations, product
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

FILE = Path(__file__).parents[2] / "questions" / "mt_bench_corrections.yaml"
CORRECTIONS = yaml.safe_load(FILE.read_text(encoding="utf-8"))

both_turns = pytest.mark.parametrize("turn", [1, 2])


def reference(question, turn):
    return CORRECTIONS[question]["references"][turn]


def prose(question, turn):
    return " ".join(reference(question, turn).split())


def fenced(text):
    (code,) = re.findall(r"```\w*\n(.*?)```", text, re.DOTALL)
    return code


def load(text, name):
    namespace = {}
    exec(fenced(text), namespace)
    return namespace[name]


def row(path, question):
    rows = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return next(row for row in rows if row["question_id"] == question)


@pytest.fixture
def asked(public_data):
    path = public_data / "fastchat/mt_bench/question.jsonl"
    return lambda question, turn: row(path, question)["turns"][turn - 1]


@pytest.fixture
def replaced(public_data):
    path = public_data / "fastchat/mt_bench/reference_answer/gpt-4.jsonl"
    return lambda question, turn: row(path, question)["choices"][0]["turns"][turn - 1]


def test_only_the_intended_turns_are_corrected():
    intended = {
        *product([104, 109, 111, 114, 125, 126, 128], [1, 2]),
        *product([101, 107, 113, 120, 124, 127, 129], [2]),
        (105, 1),
    }
    assert {(q, turn) for q in CORRECTIONS for turn in CORRECTIONS[q]["references"]} == intended


def test_every_correction_states_its_fault_in_one_sentence():
    for correction in CORRECTIONS.values():
        assert set(correction) == {"fault", "references"}
        assert correction["fault"].endswith(".")
        assert ". " not in correction["fault"]


def test_passing_the_last_runner_is_called_impossible():
    # A matter of what the words mean: there is nothing to derive.
    assert "the situation is impossible" in prose(101, 2)


@pytest.mark.parametrize(("turn", "brothers_of_a_sister"), [(1, 1), (2, 2)])
def test_david_is_not_his_own_brother(turn, brothers_of_a_sister):
    families = [{"David", *range(others)} for others in range(5)]
    (boys,) = (boys for boys in families if len(boys) == brothers_of_a_sister)
    assert f"David has {len(boys - {'David'})} brother" in prose(104, turn)


def test_the_parking_table_is_the_only_arrangement_that_fits():
    def orders(items):
        return [dict(zip(order, range(1, 6), strict=True)) for order in permutations(items.split())]

    def between(at, middle, *ends):
        return min(at[end] for end in ends) < at[middle] < max(at[end] for end in ends)

    ((cars, people),) = (
        (cars, people)
        for cars in orders("blue green purple red yellow")
        if (cars["red"], cars["yellow"], cars["purple"]) == (1, 4, 5)
        and between(cars, "blue", "red", "green")
        for people in orders("Alice Bert Cheryl David Enid")
        if (people["David"], people["Enid"]) == (5, cars["green"])
        and abs(people["Alice"] - people["David"]) == 1
        and between(people, "Bert", "Cheryl", "Enid")
    )
    table = re.findall(r"\| \d \| [\w ]+ \| (\w+) \| (\w+) \|", reference(105, 1))
    assert table == list(zip(people, cars, strict=True))
    assert f"The secretary is {list(people)[3]}." in prose(105, 1)


def test_generations_follow_from_every_link_of_parent_and_child():
    links = ["AB", "BC", "DC", "DE", "XE", "XY", "YZ"]
    depth = {"A": 0}
    for parent, child in links * len(links):
        if parent in depth:
            assert depth.setdefault(child, depth[parent] + 1) == depth[parent] + 1
        elif child in depth:
            depth[parent] = depth[child] - 1
    kin = "great-" * (depth["Z"] - 2) + "grandfather"
    assert f"A is {depth['Z']} generations above Z: he is Z's {kin}." in prose(107, 2)


@both_turns
def test_a_morning_shadow_is_on_the_right_of_someone_facing_south(turn):
    compass = {1: "east", 1j: "north", -1: "west", -1j: "south"}
    sun, clockwise = 1, -1j
    (facing,) = (name for ahead, name in compass.items() if ahead * clockwise == -sun)
    assert f"the shadow points {compass[-sun]}." in prose(109, turn)
    assert re.findall(r"facing (\w+)", prose(109, turn)) == [facing]


CORNERS = [(0, 0), (-1, 1), (3, 3)]


def test_the_triangle_has_the_area_that_herons_formula_gives():
    sides = [math.dist(*pair) for pair in combinations(CORNERS, 2)]
    half = sum(sides) / 2
    area = math.sqrt(half * math.prod(half - side for side in sides))
    assert prose(111, 1).endswith(f"The area is {area:g}.")


def test_the_circle_is_centred_equally_far_from_all_three_corners():
    distances = (
        {(x - a) ** 2 + (y - b) ** 2 for a, b in CORNERS}
        for x, y in product(range(-5, 6), repeat=2)
    )
    ((square,),) = (found for found in distances if len(found) == 1)
    assert f"The area is {square}π, about {square * math.pi:.2f}." in prose(111, 2)


def test_no_student_who_likes_green_dislikes_both_colors():
    blue, green = set(range(58)), set(range(58 - 22, 58 - 22 + 45))
    neither = set(range(100)) - blue - green
    assert prose(113, 2).endswith(
        f"The probability is {Fraction(len(neither & green), len(green))}."
    )


@pytest.mark.parametrize(
    ("turn", "wins"),
    [(1, lambda total: total >= 3), (2, lambda total: total >= 3 or total % 2 == 0)],
)
def test_dice_probabilities_match_counting_all_rolls(turn, wins):
    chance = Fraction(sum(wins(a + b) for a, b in product(range(1, 7), repeat=2)), 36)
    assert f"The probability is {chance}," in prose(114, turn)
    assert f" {float(100 * chance):.3g}%" in prose(114, turn)


def test_the_cubic_has_one_real_root_and_two_complex_ones():
    def cubic(x):
        return 4 * x**3 - 9 * x - 14

    text = prose(120, 2)
    (root,) = (x for x in range(-14, 15) if cubic(x) == 0)
    assert f"The only real solution is x = {root}." in text
    r, a, b, c = map(int, re.search(r"\(x - (\d)\)\((\d)x² \+ (\d)x \+ (\d)\)", text).groups())
    assert all(cubic(x) == (x - r) * (a * x * x + b * x + c) for x in range(4))
    assert f"discriminant {b * b} - {4 * a * c} = {b * b - 4 * a * c}," in text
    real, square, divisor = map(int, re.search(r"x = (-?\d) ± \(√(\d)/(\d)\)i", text).groups())
    assert abs(cubic(complex(real, math.sqrt(square) / divisor))) < 1e-9


def assert_finds_the_longest_subsequence(function):
    def subsequences(word):
        return {kept for size in range(len(word) + 1) for kept in combinations(word, size)}

    rng = random.Random(124)
    for _ in range(150):
        a, b = ("".join(rng.choices("abc", k=rng.randrange(7))) for _ in range(2))
        assert function(a, b) == max(map(len, subsequences(a) & subsequences(b)))


def test_subsequence_length_matches_trying_every_subsequence():
    assert "This one has a bug" in prose(124, 2)
    assert_finds_the_longest_subsequence(load(reference(124, 2), "lcs_length"))


def test_the_subsequence_code_in_the_question_crashes_until_its_table_starts_at_zero(asked):
    name = "longest_common_subsequence"
    broken = load(asked(124, 2), name)
    for other in "ab":
        with pytest.raises(TypeError):
            broken("a", other)
    assert broken("", "a") is None
    old, new = re.search(r"replace `(\w+)` with `(\w+)`", prose(124, 2)).groups()
    assert_finds_the_longest_subsequence(load(asked(124, 2).replace(old, new), name))


def random_tree(rng, size, width):
    """The nodes, with parents before children. Each knows the values of its ancestors."""
    nodes = []
    for value in range(size):
        node = SimpleNamespace(value=value, left=None, right=None, children=[], line={value})
        if nodes:
            parent = rng.choice([other for other in nodes if len(other.children) < width])
            parent.children.append(node)
            parent.left, parent.right, *_ = [*parent.children, None]
            node.line |= parent.line
        nodes.append(node)
    return nodes


both_widths = pytest.mark.parametrize(("turn", "width"), [(1, 2), (2, 4)])


@both_widths
def test_the_highest_ancestor_is_the_shallowest_that_both_nodes_share(turn, width):
    highest = load(reference(125, turn), "highest_common_ancestor")
    rng = random.Random(125)
    (stranger,) = random_tree(rng, 1, width)
    for size in range(1, 14):
        nodes = random_tree(rng, size, width)
        for a, b in product(nodes, repeat=2):
            shared = (nodes[value] for value in a.line & b.line)
            assert highest(nodes[0], a, b) is min(shared, key=lambda node: len(node.line))
        assert highest(nodes[0], nodes[-1], stranger) is None
        assert highest(nodes[0], stranger, nodes[-1]) is None


@both_widths
def test_the_official_ancestor_is_the_lowest_one(replaced, turn, width):
    official = load(replaced(125, turn), "find_hca")
    nodes = random_tree(random.Random(125), 12, width)
    found = {(a.value, b.value): official(nodes[0], a, b).value for a, b in combinations(nodes, 2)}
    assert found == {(a, b): max(nodes[a].line & nodes[b].line) for a, b in found}
    assert any(found.values())


def sorted_pairs():
    rng = random.Random(126)
    for sizes in list(product(range(7), repeat=2))[1:] * 8:
        yield [sorted(rng.choices(range(-6, 7), k=size)) for size in sizes]


def reads(function, size, *arguments):
    """How many values a function reads or copies from two interleaved lists of this size."""
    counts = []

    class Counted(list):
        def __getitem__(self, at):
            found = super().__getitem__(at)
            counts.append(len(found) if isinstance(at, slice) else 1)
            return Counted(found) if isinstance(at, slice) else found

        def __iter__(self):
            counts.append(len(self))
            return super().__iter__()

    function(Counted(range(0, 2 * size, 2)), Counted(range(1, 2 * size, 2)), *arguments)
    return sum(counts)


@both_turns
def test_the_median_matches_sorting_both_arrays_together(turn):
    median = load(reference(126, turn), "median")
    for a, b in sorted_pairs():
        assert median(a, b) == statistics.median(a + b)
    with pytest.raises(ValueError, match="no values"):
        median([], [])


@both_turns
def test_the_median_needs_no_copy_of_the_arrays(turn):
    median = load(reference(126, turn), "median")
    a, b = list(range(2000)), list(range(3000))
    tracemalloc.start()
    try:
        median(a, b)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 8000  # half of what a copy of the shorter array takes


@pytest.mark.parametrize(("turn", "most"), [(1, 4 * 1024), (2, 4 * math.log2(1024))])
def test_the_median_is_linear_at_first_and_then_logarithmic(turn, most):
    assert 0 < reads(load(reference(126, turn), "median"), 1024) <= most


def misses_the_commonest(function):
    rng = random.Random(127)
    samples = (rng.choices(range(6), k=rng.randrange(7, 20)) for _ in range(200))
    return [
        values
        for values in samples
        if list(map(values.count, function(values)))
        != sorted(map(values.count, set(values)), reverse=True)[:2]
    ]


def test_the_two_commonest_values_match_counting_each_one():
    two_commonest = load(reference(127, 2), "two_commonest")
    assert not misses_the_commonest(two_commonest)
    assert two_commonest([9, 4, 7, 7, 4, 9]) == [9, 4]
    assert two_commonest([5, 5]) == [5]
    assert two_commonest([]) == []


def test_the_official_vote_loses_the_commonest_value(replaced):
    official = load(replaced(127, 2), "top_two_elements")
    assert misses_the_commonest(official)
    assert 9 not in official([9, 9, 9, 1, 2, 3, 4, 5, 6, 7, 8])


def full_trees(width, most=14):
    """How many trees there are of each size, found by giving children to each leaf in turn."""
    counts, trees = {}, {"o"}
    for size in range(1, most + 1, width):
        counts[size] = len(trees)
        trees = {
            f"{tree[:at]}({'o' * width}){tree[at + 1 :]}"
            for tree in trees
            for at in range(len(tree))
            if tree[at] == "o"
        }
    return counts


@both_turns
def test_tree_counts_match_growing_every_tree(turn):
    width = turn + 1
    counts = full_trees(width)
    count_trees = load(reference(128, turn), "count_trees")
    for n in range(-1, 15):
        assert count_trees(n) == counts.get(n, 0)
    sizes, values = (", ".join(map(str, list(part)[:5])) for part in (counts, counts.values()))
    assert f"For n = {sizes} it gives {values}" in prose(128, turn)
    a, b = re.search(r"C\((\d)k, k\) / \((\d?)k \+ 1\)", prose(128, turn)).groups()
    for k, count in enumerate(counts.values()):
        assert math.comb(int(a) * k, k) == count * (int(b or 1) * k + 1)


@pytest.mark.parametrize(("turn", "name"), [(1, "full_binary_trees"), (2, "full_ternary_trees")])
def test_the_official_tree_counts_are_zero_where_trees_exist(replaced, turn, name):
    official = load(replaced(128, turn), name)
    assert {official(n) for n in full_trees(turn + 1) if n > 1} == {0}


def test_the_kth_smallest_matches_sorting_both_lists_together():
    kth_smallest = load(reference(129, 2), "kth_smallest")
    for a, b in sorted_pairs():
        assert [kth_smallest(a, b, k + 1) for k in range(len(a + b))] == sorted(a + b)
    for k in (0, 3):
        with pytest.raises(ValueError, match="out of range"):
            kth_smallest([1], [2], k)


def test_the_kth_smallest_reads_a_logarithmic_number_of_values():
    assert 0 < reads(load(reference(129, 2), "kth_smallest"), 1024, 1024) <= 4 * math.log2(1024)


@pytest.mark.parametrize("size", [256, 4096])
def test_the_official_kth_smallest_copies_a_linear_number_of_values(replaced, size):
    assert reads(load(replaced(129, 2), "find_kth_smallest"), size, size) >= size
