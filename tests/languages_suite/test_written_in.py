# ruff: noqa: RUF001
"""The replies are model-written, in the manner of chat models."""

import pytest
from support.language_solver import phrasebook

from localbench.errors import InputError
from localbench.grading.checks.conditions import failure
from localbench.suites.check_reader import parse_checks
from localbench.suites.checks import Check
from localbench.suites.languages.generator import CODES


def reason(code, expected, answer):
    book = phrasebook(code)
    among = next((tuple(x) for x in (book.names, book.weekdays) if expected in x), ())
    value = {"choice": expected, "among": among} if among else {"number": expected}
    return failure(Check(**value, written_in=code), answer, language=code)


@pytest.mark.parametrize(
    ("code", "expected", "answer"),
    [
        ("de", "4539", "4.423 kg + 293 kg - 177 kg = 4.539 kg\n\n**Antwort:** 4.539 kg"),
        ("de", "14.40", "3 × 4,80 € = 14,40 €\nAntwort: 14,4 Euro."),
        ("de", "14.40", "$$3 \\cdot 4.80 = 14.40$$\nAntwort: $\\boxed{14{,}40}$"),
        ("de", "Clara", "Anna > Bernd > Clara > Dieter > Emma > Felix > Jonas\nAntwort: Clara"),
        ("es", "14.40", "Total: 3 x 4.80 = 14.40 euros. Respuesta: 14.40"),
        ("es", "miércoles", "57 mod 7 = 1, martes + 1 = miércoles.\nRespuesta: Miércoles."),
        ("fr", "5384", "Il reste 4 638 + 165 + 581 = 5 384 kg.\n\n**Réponse\u00a0:** 5\u202f384"),
        ("fr", "jeudi", "24 = 3 × 7 + 3. Lundi + 3 jours = jeudi.\n« Réponse : jeudi »"),
        ("pt", "412", "Bruno mora no quarto 412.\nResposta: 412"),
        ("pt", "sexta-feira", "Domingo + 5 dias = sexta-feira.\n**Resposta: Sexta-feira**"),
        ("ru", "5180", "Было 5 493 кг, продали 313 кг.\nОтвет: 5 180 кг."),
        ("ru", "среда", "50 = 7·7 + 1, после вторника идёт среда. Ответ: Среда."),
        ("ar", "525.80", "المجموع بعد الخصم هو ٥٢٥٫٨٠ يورو.\nالإجابة: ٥٢٥٫٨٠"),
        ("ar", "الاثنين", "بعد يومين من السبت يأتي يوم الإثنين.\nالإجابة النهائية: الإثنين"),
        ("hi", "145608", "कुल 1,38,660 + 6,948 = 1,45,608 किलो।\nउत्तर: 1,45,608 किलो"),
        ("hi", "राहुल", "अमित, राहुल से छोटा है।\n**उत्तर:** राहुल"),
        ("zh", "35", "原有27千克，运来8千克，共35千克。\n答案：35千克"),
        ("zh", "145608", "答案：14万5608公斤"),
        ("zh", "星期六", "16÷7=2余2，星期四往后数两天是星期六。答案：星期六。"),
        ("zh", "412", "王伟搬走后，李娜住在412号房间。\n**答案：412号**"),
        ("ja", "3989", "在庫：4,432kg\n販売：443kg\n未入荷：737kg\n合計：3,989kg\n答え：3,989kg"),
        ("ja", "田中", "年齢順：佐藤＞鈴木＞田中＞高橋＞伊藤＞渡辺＞山本\n答え：田中さん"),
        ("ja", "月曜日", "23÷7＝3余り2なので、土曜日の2日後です。\n「答え：月曜日」"),
        ("zh", "星期日", "答案：星期天"),
        ("zh", "星期三", "一周七天，周一之后两天是周三。答案：周三"),
        ("ja", "水曜日", "答え：水曜"),
        ("pt", "quarta-feira", "Resposta: **quarta**."),
        ("pt", "segunda-feira", "Resposta: segunda feira"),
        ("hi", "गुरुवार", "उत्तर: बृहस्पतिवार"),
        ("ar", "أحمد", "الإجابة: أَحْمَد"),
        ("ar", "12.50", "الإجابة: ١٢,٥٠ يورو"),
        ("ar", "123456", "الإجابة: ١٢٣,٤٥٦"),
        ("ru", "305", "Ответ: комната №305"),
        ("ko", "14.40", "4.80유로 × 3 = 14.40유로입니다.\n정답: 14.40유로"),
        ("ko", "412", "이 방은 민수 씨가 삽니다. 정답: 412호"),
        ("ko", "지영", "민수 씨는 지영 씨보다 나이가 적습니다.\n정답: 지영 씨"),
    ],
)
def test_a_right_reply_passes(code, expected, answer):
    assert reason(code, expected, answer) is None


@pytest.mark.parametrize(
    ("code", "expected", "answer", "why"),
    [
        ("de", "14.40", "Antwort: 14.40", "has a decimal point, where German has a comma"),
        ("ru", "14.40", "Ответ: 14.4", "has a decimal point, where Russian has a comma"),
        ("de", "4539", "Antwort: 4,539", "gives 4.539, not 4539"),
        (
            "de",
            "35",
            "With the delivery, the warehouse now holds 35 kg. Antwort: 35",
            "is in English",
        ),
        ("ja", "35", "仓库里原来有27公斤大米，现在一共有35公斤。答案：35", "is in Chinese"),
        ("zh", "35", "倉庫には米が全部で35kgあります。", "is in Japanese"),
        ("pt", "35", "Ahora hay 35 kilos en el almacén, porque llegaron ocho.", "is in Spanish"),
        ("ru", "35", "27 + 8 = 35, so there are 35 kilograms left. Answer: 35", "is in English"),
        ("de", "Montag", "Answer: Monday", "gives no result"),
    ],
)
def test_another_language_or_its_numbers_fail(code, expected, answer, why):
    assert reason(code, expected, answer).startswith(why)


@pytest.mark.parametrize("code", CODES)
def test_an_answer_too_short_to_identify_is_not_failed_for_its_language(code):
    working = "x = 27 kg + 8 kg\n" * 9 + "\\boxed{35}"
    for answer in ("35", "**35 kg**", "35 euros", "Answer: 35", "OK: 27 + 8 = 35", working):
        assert reason(code, "35", answer) is None


@pytest.mark.parametrize("code", CODES)
def test_no_piece_of_its_own_phrases_is_taken_for_another_language(code):
    text, check = " ".join(phrasebook(code).phrases.values()), Check(written_in=code)
    text = text.format_map(
        dict.fromkeys(("a", "b", "n", "good", "day", "days", "items", "value"), 7)
    )
    pieces = [text[n : n + size] for n in range(0, len(text) - 9, 29) for size in (12, 25, 50)]
    assert [x for x in pieces if failure(check, x)] == []


def test_a_file_may_name_the_language_and_a_wrong_name_is_refused():
    [check] = parse_checks({"written_in": "German"}, 1, "here")
    assert failure(check, "This whole answer is written in plain English.")
    with pytest.raises(InputError, match="'Germn' is not a language"):
        parse_checks({"written_in": "Germn"}, 1, "here")


def test_a_language_that_the_identifier_lacks_is_never_failed():
    assert failure(Check(written_in="haw"), "Aloha kakahiaka, pehea ʻoe i kēia lā maikaʻi?") is None


def test_an_everyday_name_of_a_weekday_is_only_that_day():
    assert reason("zh", "星期六", "答案：星期天") == "gives 星期日, not 星期六"
    both = Check(choice="Samstag", among=("Samstag", "Sonnabend"))
    assert failure(both, "Antwort: Sonnabend", language="de") == "gives Sonnabend, not Samstag"
