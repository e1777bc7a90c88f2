"""`choice` and `match`."""

import itertools
import random

import pytest
from driver import values_of

OPTIONS = ["Paris", "London", "Rome", "A and B", "42"]
CHOSEN = {
    "B": "B",
    "(b)": "B",
    "**C**": "C",
    "B. London": "B",
    "London": "B",
    "The answer is london.": "B",
    "Answer: **(C)** Rome": "C",
    "ANSWER:\nA": "A",
    "So we get $\\boxed{\\text{E}}$.": "E",
    "<answer>D</answer>": "D",
    "The answer is (D) A and B.": "D",
    "The answer is A. Wait, that is wrong. The answer is C.": "C",
    "The answer is B. A is wrong, and so is C.": "B",
    "The answer is B, not A or C.": "B",
    "The answer is B. If the answer is A, I have erred.": "B",
    "The answer seems to be B.": "B",
    "A city on the Thames is meant, so option B is correct.": "B",
    "It lies on the Tiber. The closest option is (C).": "C",
    "C is correct.": "C",
    "<think>The answer is A.</think>B": "B",
    "The answer is b) London": "B",
    "Since A is incorrect, the answer is B.": "B",
    "If we check the map, the answer is B.": "B",
    "I thought the answer is B. But B is wrong, so the answer is C.": "C",
    "The capital of Italy is Rome.": "C",
    "**B. London**\n\nWhy not the others:\nA. It is French.\nC. It is Italian.": "B",
    "\\boxed{\\frac{84}{2}}": "E",
    "I don't think the answer is B.": None,
    "Some say the answer is B, but it is C.": None,
    "The answer is B. Wait, that's wrong.": None,
    "B. No wait, C.": None,
    "We can rule out (B).": None,
    "The answer is B or Rome": None,
    "The answer is London. Or Rome.": None,
    "Answer seems hard to find.": None,
    "A city is meant.": None,
    "I think it is hard.": None,
    "The answer is a city.": None,
    "The answer is A or B.": None,
    "The answer is (A), (B).": None,
    "The answer is either A or B.": None,
    "The answer is A. Or maybe B.": None,
    "The answer is A. It could also be B.": None,
    "The answer is A. No, the answer is not A.": None,
    "\\boxed{A} or \\boxed{B}": None,
    "<answer>A</answer><answer>B</answer>": None,
    "A B C D": None,
    "A. Paris\nB. London\nC. Rome": None,
    "B is wrong.": None,
    "The answer is Z.": None,
    "": None,
}


def test_the_one_chosen_option_is_read(grade):
    scores = grade("choice", *CHOSEN, options=OPTIONS, answer="B")
    assert dict(zip(CHOSEN, (one.get("answer") for one in scores), strict=True)) == CHOSEN
    assert [one["value"] for one in scores] == [letter == "B" for letter in CHOSEN.values()]


@pytest.mark.parametrize(
    "columns",
    [
        {"answer": "b"},
        {"answer": "(B)"},
        {"answer": 1},
        {"answer": "1", "choices": str(OPTIONS)},
        {"answer": "london", "choices": OPTIONS},
        {"answer": 1, "options": ["1", "2", "3"]},
        {"answer": "2", "options": ["1", "2", "3"]},
        {"answer": "London", "choices": {"text": OPTIONS, "label": list("ABCDE")}},
        {"answer": "2", "choices": {"text": ["w", "x", "y"], "label": ["1", "2", "3"]}},
        {"answer": "London", "choices": "['Paris' 'London']"},
        {"answer": "London", "options": {"A": "Paris", "B": "London"}},
        {"answer": "London", "options": ["A)Paris", "B)London"]},
        {"answer": "London", "prompt": "Which?\n(A) Paris\n(B) London"},
    ],
)
def test_the_reference_is_a_letter_an_index_or_a_text(paid, columns):
    assert paid("choice", "B", "A", **columns) == [1, 0]


@pytest.mark.parametrize("answer", ["F", 5, -1, "Madrid", "", None, "A or B"])
def test_a_reference_that_is_no_option_is_an_error(paid, answer):
    assert paid("choice", "B", "", status=1, options=OPTIONS, answer=answer) == [None, None]


SAME = [
    ("The Beatles", "beatles"),
    ("Röntgen", "RONTGEN."),
    ("Łódź", "Lodz"),
    ("U.S.", "the US"),
    ("21", "twenty-one"),
    ("1,205", "one thousand two hundred and five"),
    ("3 million", "3000000"),
    ("2.50", "2.5"),
    ("3rd", "third"),
    ("50%", "fifty percent"),
    ("September 1, 2001", "1st of Sept. 2001"),
    ("2001-09-01", "on 1 September 2001"),
    ("Simon & Garfunkel", "Simon and Garfunkel"),
    ("Paris", "It lies on the Seine, so the answer is **Paris**. It is large."),
    ("Paris", "The answer is London. No. Final answer: Paris"),
    ("Paris", "<think>London?</think><answer> Paris </answer>"),
    ("Paris", "\\boxed{\\text{Paris}}"),
    ("J. K. Rowling", "Answer: J. K. Rowling"),
    ("Roe v. Wade", "Answer: Roe v. Wade"),
    ("2001-09-01", "The answer is Sept. 1, 2001"),
    ("1,500,000", "1.5 million"),
    ("Paris", "London is wrong, so the answer is Paris.\n\nHope this helps!"),
    ("Paris", "<answer>The answer is Paris</answer>"),
    ("東京", "東京。"),
    (["Pacific", "Pacific Ocean"], "the pacific ocean"),
    ({"target": ["x", "Paris"]}, "Paris"),
    ("['x', 'Paris']", "Paris"),
    ('["x",\u00a0"Paris"]', "Paris"),
    (1969, "in 1969"),
]
DIFFERENT = [
    ("Paris", ""),
    ("Paris", "Par"),
    ("Paris", "not Paris"),
    ("Paris", "The answer is Paris or London."),
    ("Paris", "The answer is Paris. Or London."),
    ("Paris", "<answer>London</answer><answer>Paris</answer>"),
    ("Paris", "Answer:\n- Paris\n- London"),
    ("Paris", "Answer:\n* Paris\n* London"),
    ("Paris", "The answer is Paris. London. Rome."),
    ("Paris", "I don't think the answer is Paris."),
    ("Paris", "The answer is Paris. Wait, no, it's London."),
    ("Apple Inc", "Answer: Apple Inc. and Google"),
    ("£5", "$5"),
    ("1/2", "1-2"),
    ("C", "C++"),
    ("vitamin", "vitamin A"),
    ("5", "-5"),
    ("5", "<5"),
    ("15", "1.5"),
    ("15", "1, 5"),
    ("3", "one two"),
    ("2001", "September 1, 2001"),
    ("January 9, 2001", "2001-09-01"),
    ("The The", "a"),
    (["Paris", "London"], "Paris, London"),
]


def pairs(cases):
    return [{"answer": answer, "response": response} for answer, response in cases]


def test_match_knows_spellings_and_nothing_more(tmp_path):
    values = values_of(tmp_path, pairs(SAME + DIFFERENT), "match")
    assert [case for case, value in zip(SAME + DIFFERENT, values, strict=True) if value] == SAME


def test_contains_pays_for_a_sentence_and_not_for_a_list(paid):
    right = ["The capital of France is Paris.", "It is Paris. The city lies on the Seine."]
    assert paid("match,method=contains", *right, answer="Paris") == [1, 1]
    guesses = [
        "Paris or London",
        "London, Paris, Rome",
        "Paris and London",
        "London/Paris",
        "Paris London Rome Berlin",
        "paris, london",
        "Paris\nLondon",
        "- Paris\n- London",
        "1. Paris 2. London 3. Rome",
        "It is Paris. It is London.",
        "It is London. It is Paris.",
        "It is Paris. Or it is a city called London.",
        "It is not Paris.",
        "It is Paris in London of Rome with Berlin.",
        "Parisian",
        "",
    ]
    values = paid("match,method=contains", *guesses, answer="Paris")
    assert [text for text, value in zip(guesses, values, strict=True) if value] == []
    assert paid("match,method=contains", "1968 1969", "It was in 1969.", answer=1969) == [0, 1]


def test_f1_is_squads_and_pays_no_list(paid):
    responses = ["Heath Ledger", "Ledger", "actor Heath Ledger", "Ledger or Bale", "Ledger, Bale"]
    assert paid("match,method=f1", *responses, answer="Heath Ledger") == [1, 2 / 3, 0.8, 0, 0]


@pytest.mark.parametrize("kind", ["choice", "match"])
def test_a_cut_answer_earns_nothing(paid, kind):
    responses = ["The answer is B", "B", "The answer is B. It is the lar"]
    assert paid(kind, *responses, answer="B", finish_reason="length") == [0, 0, 1]


@pytest.mark.parametrize("answer", ["", [], [""], {"other": "x"}])
def test_an_empty_reference_is_an_error(paid, answer):
    assert paid("match", "x", "", status=1, answer=answer) == [None, None]


@pytest.mark.parametrize(
    ("kind", "references", "spellings"),
    [
        ("choice", list("ABCDE"), [*"ABCDE", "(A)", "(b)", "C.", *OPTIONS]),
        (
            "match",
            ["Paris", "London", "New York", "York", "7", "17", "May 7, 1945", "May 1945", "1945"],
            ["paris", "London", "New", "York", "seven", "17", "May", "7th", "1945", "the"],
        ),
    ],
)
def test_a_response_is_paid_for_at_most_one_reference(tmp_path, kind, references, spellings):
    choose = random.Random(0).choice
    forms = [
        "{}",
        "The answer is {}",
        "Answer: {}",
        "\\boxed{{{}}}",
        "<answer>{}</answer>",
        "**{}**",
    ]
    links = [" ", ", ", ". ", "\n", " or ", " and ", "/", ". No. ", " not ", "? "]

    def piece():
        return choose(forms).format(" ".join(choose(spellings) for _ in range(choose([1, 1, 2]))))

    responses = [
        "".join(piece() + choose(links) for _ in range(choose([0, 1, 2]))) + piece()
        for _ in range(1500)
    ]
    rows = [
        {"response": response, "answer": answer, "options": OPTIONS}
        for response, answer in itertools.product(responses, references)
    ]
    values = values_of(tmp_path, rows, kind)
    totals = [sum(values[at : at + len(references)]) for at in range(0, len(rows), len(references))]
    assert max(totals) == 1
    assert totals.count(1) > 200


@pytest.mark.parametrize("reward", ["choice", "match", "match,method=contains", "format:think"])
def test_long_repetitive_text_is_read_in_bounded_work(paid, reward):
    pieces = ["answer is ", "<answer>", "\\boxed{", "(A) ", "A\n", "one ", "Mr. ", "<think>", "é"]
    assert set(paid(reward, *(piece * 200_000 for piece in pieces), answer="Z")) == {0}


def test_a_tables_number_that_may_be_an_index_or_a_text_is_an_error(paid):
    assert paid("choice", "B", status=1, choices='["1", "2", "3"]', answer="2") == [None]
    assert paid("choice", "B", status=1, choices=[1, 2, 3], answer=2) == [None]
