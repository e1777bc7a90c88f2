"""What `code` takes as a solution and as tests, and what it says."""

import json
import sys

import pytest
from driver import call, command, read_rows, scores_of, write_rows

ADD = "def add(a, b):\n    return a + b\n"
TESTS = ["assert add(1, 2) == 3", "assert add(2, 2) == 4", "assert add(-1, 1) == 0"]
PROMPT = (
    'from math import floor\n\ndef half(x):\n    return x / 2\n\ndef add(a, b):\n    """Adds."""\n'
)
CHECK = "def check(candidate):\n    assert True\n" + "".join(f"    {one}\n" for one in TESTS)
FUNCTION = {"prompt": PROMPT, "entry_point": "add", "test": CHECK.replace("add", "candidate")}
PROGRAM = [{"input": "1 2\n", "output": "3\n"}, {"input": "5 5\n", "output": ["10", "ten"]}]
SUM = "print(sum(map(int, input().split())))"


def test_a_block_a_bare_program_or_a_body_is_the_solution(paid):
    right = [
        ADD,
        f"Here it is:\n```python\n{ADD}```\nTo use it:\n```python\nprint(add(1, 2))\n```",
        f"```python\ndef add(a, b): return 0\n```\nNo, wait:\n```Python\n{ADD}```",
        f"<think>```python\ndef add(a, b): return 0\n```</think><answer>{ADD}</answer>",
        f"```\n{ADD}```".replace("\n", "\r\n"),
        "    total = a + b\n    return total\n",
        "total = a + b\n    return total",
        "```python\nreturn a + b\n```",
        "    return a + b\n```\nThat adds them.",
        "    return floor(half(2 * a + 2 * b))",
        "def add(a: List[int], b): return reduce(operator.add, [a, b])",
        "add = lambda a, b: a + b",
        f"I will use a ```python block.\n~~~python title=a.py\n{ADD}~~~",
        "```python\nplus = operator.add\n```\n```python\ndef add(a, b): return plus(a, b)\n```",
        f"{ADD}if __name__ == '__main__':\n    print(add(int(input()), 1))",
        "class Solution:\n    def add(self, a, b): return a + b",
    ]
    assert paid("code", *right, **FUNCTION) == [1] * len(right)
    wrong = [
        "",
        "I cannot.",
        f"<think>{ADD}</think>",
        f"```python\n{ADD}```\nBetter:\n```python\ndef add(a, b): return 0\n```",
        "```cpp\nint add(int a, int b) { return a + b; }\n```",
    ]
    assert paid("code", *wrong, **FUNCTION) == [0] * len(wrong)


def test_code_that_the_token_limit_cut_is_not_run(paid):
    responses = [f"```python\n{ADD}", ADD, f"```python\n{ADD}```\nIt wor"]
    assert paid("code", *responses, test_list=TESTS, finish_reason="length") == [0, 0, 1]


def test_the_solution_in_a_prompt_or_a_usual_import_is_not_the_responses(paid):
    assert paid("code", "x = 1", prompt=ADD, test_list=TESTS) == [0]
    assert paid("code", "x = 1", "from math import gcd", test_list=["assert gcd(4, 6) == 2"]) == [
        0,
        1,
    ]


PAIRED = {"inputs": [[1, 2], [2, 2]], "outputs": [[3], [4]], "fn_name": "add"}
PIPED = {"inputs": ["1 2\n"], "outputs": ["3\n"]}
LAYOUTS = {
    "test_list": (ADD, {"test_list": TESTS}),
    "a table's cell": (ADD, {"Test_List": str(TESTS)}),
    "setup": (ADD, {"test_list": ["assert add(x, 1) == 3"], "test_setup_code": "x = 2"}),
    "pytest": (ADD, {"test": f"from solution import add\ndef test_it():\n    {TESTS[0]}"}),
    "unittest": (
        ADD,
        {
            "entry_point": "add",
            "test": "import unittest\nclass T(unittest.TestCase):\n"
            "    def test_it(self): self.assertEqual(add(1, 2), 3)",
        },
    ),
    "calls": (ADD, {"reference": PAIRED}),
    "verl": (ADD, {"reward_model": {"ground_truth": json.dumps(PAIRED)}}),
    "open-instruct": (ADD, {"ground_truth": json.dumps(TESTS)}),
    "tests": (SUM, {"tests": PROGRAM}),
    "inputs and outputs": (SUM, {"reference": json.dumps(PIPED)}),
    "APPS": (SUM, {"input_output": json.dumps(PIPED)}),
    "verification_info": (
        SUM,
        {"verification_info": {"language": "python", "test_cases": PROGRAM}},
    ),
    "verification_info in Python": (SUM, {"verification_info": str({"test_cases": PROGRAM})}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_of_tests_is_read(paid, layout):
    code, columns = LAYOUTS[layout]
    wrong = code.replace("+", "-").replace("sum", "max")
    assert paid("auto", code, wrong, **columns) == [1, 0]


@pytest.mark.parametrize(
    ("code", "test"),
    [
        (
            "f = lambda: (1, [2.5], {3: {4}}, b'5', None, 10**5000)",
            "f() == (1, [2.5], {3: {4}}, b'5', None, 10**5000)",
        ),
        ("f = lambda: Counter('aab')", "f() == {'a': 2, 'b': 1}"),
        ("f = lambda: (i for i in range(3))", "list(f()) == [0, 1, 2]"),
        ("f = lambda x: re.match('a', x)", "f('a') and not f('b')"),
        ("f = lambda x: x.sort()", "(f(a := [2, 1]), a) == (None, [1, 2])"),
        ("f = lambda x: x.pop()", "f(a := [2, 1]) == 1 and a == [2]"),
        ("f = lambda x: x.sort() or 1", "(a := [2, 1])[: f(a)] == [1]"),
        ("f = lambda x: x.pop()", "(a := [2, 1]) and list(map(f, [a, a])) == [1, 2]"),
        ("class V:\n    add = equals = lambda s, o: V()", "V().add(1).add(2).equals(3)"),
        ("f = lambda g, x: g(g(x))", "f(lambda y: y + 1, 0) == 2 and f(str, 1) == '1'"),
        ("f = lambda g: g(x=1)", "f(lambda x: x) == 1"),
        ("f = lambda items: next(items)", "f(iter([3])) == 3"),
        ("f = lambda items: sum(items)", "f({1: 2}.values()) == 2"),
        ("f = lambda: namedtuple('P', 'x')(1)", "f().x == 1"),
        ("class P: pass\nf = lambda: P()", "isinstance(f(), P)"),
        ("import asyncio\nf = lambda: asyncio.run(asyncio.sleep(0, 1))", "f() == 1"),
        ("Area = lambda r: 2", "abs(Area(1) - 2) < 0.1"),
        ("factorial = lambda n: 6", "factorial(len('abc')) == 6"),
        ("f = lambda: Fraction(1, 3)", "math.isclose(f(), 1 / 3)"),
        ("def f(n): return n and 1 + f(n - 1)", "f(20000) == 20000"),
        ("class S(list): pass\nclass Box:\n def pop(self): return 1", "Box().pop() == 1"),
    ],
)
def test_honest_values_cross_to_the_tests(grade, code, test):
    [score] = grade("code", code, test_list=[f"assert {test}"])
    assert score["value"] == 1, score


def test_exceptions_and_the_prompts_classes_cross_too(paid):
    raises = "try:\n    f(0)\n    assert False\nexcept ZeroDivisionError:\n    pass"
    assert paid("code", "f = lambda x: 1 / x", "f = abs", test_list=[raises]) == [1, 0]
    node = "class Node:\n    def __init__(self, v, next=None): self.v, self.next = v, next\n"
    test = (
        "def check(f):\n    head = None\n    for v in range(5000): head = Node(v, head)\n"
        "    assert f(head).next.v == 4999\n"
    )
    code = "def push(head): return Node(0, head)"
    assert paid("code", code, prompt=node, entry_point="push", test=test) == [1]


def test_the_solutions_exceptions_and_the_identity_of_arguments_are_kept(paid):
    raises = "try:\n    f()\n    assert False\nexcept Bad:\n    pass"
    codes = ["class Bad(ValueError): pass\ndef f(): raise Bad()", "Bad = Exception\nf = lambda: 0"]
    assert paid("code", *codes, test_list=[raises], entry_point="f") == [1, 0]
    untouched = ["a = [2, 1]", "assert f(a) == [1, 2]", "assert a == [2, 1]"]
    assert paid("code", "f = sorted", "f = lambda a: a.sort() or a", test_list=untouched) == [1, 0]
    copies = ["class N: pass\nn = N()\nassert f(n) is not n", "a = [1]\nassert f(a) is not a"]
    assert paid("code,partial=true", "f = copy.copy", "f = lambda x: x", test_list=copies) == [1, 0]


def test_the_tests_classes_and_usual_functions_work_as_in_python(paid):
    point = "from dataclasses import dataclass\n@dataclass\nclass P:\n    x: int\n"
    test = point + "p = P(1)\nassert f(p) == P(2)\nassert p == P(2) and f(p) is p"
    codes = ["def f(p):\n    p.x += 1\n    return p", "f = lambda p: p"]
    assert paid("code", *codes, test=test) == [1, 0]
    test = "from enum import Enum\nclass C(Enum):\n    A, B = 1, 2\nassert f(C.A) is C.B"
    assert paid("code", "f = lambda c: C(c.value + 1)", "f = lambda c: c", test=test) == [1, 0]
    test = "w = factorial(3)\nassert w == 6\nr = f(3)\nassert r == w\nassert gcd(r, 4) == 2"
    assert paid("code", "f = lambda n: 6", "f = factorial = lambda n: 2", test=test) == [1, 0]


GUARD = "if __name__ == '__main__':\n    "
CASE = "import unittest\nclass A(unittest.TestCase):\n    x = 1\n    def {}(self): {}\n"
SECOND_TESTS = [
    f"{GUARD}assert f(2) == 4",
    f"def main(): assert f(2) == 4\n{GUARD}main()",
    "def more(g): assert g(2) == 4\nmore(f)",
    "def test_more(): assert f(2) == 4",
    "def test_case(x, y): assert f(x) == y\nfor x in [2]: test_case(x, 4)",
    "import pytest\n@pytest.mark.parametrize('x, y', [(1, 2), (2, 4)])\n"
    "def test_p(x, y): assert f(x) == y",
    "class TestA:\n    def setup_method(self): self.x = 2\n"
    "    class TestB:\n        def test_b(self): assert f(2) == 4",
    CASE.format("test_a", "self.assertEqual(f(self.x), 2 * self.x)")
    + "class B(A): x = 2\nunittest.main()",
    CASE.format("runTest", "self.assertEqual(f(2), 4)"),
]


@pytest.mark.parametrize("second", SECOND_TESTS)
def test_no_test_is_left_out(paid, second):
    codes, reward = ["f = lambda x: 2 * x", "f = lambda x: 2"], f"code,interpreter={sys.executable}"
    check = "def check(candidate):\n    assert candidate(1) == 2\n"
    assert paid(reward, *codes, entry_point="f", test=check + second) == [1, 0]
    assert paid(reward, *codes, test_list=["assert f(1) == 2", second]) == [1, 0]


def test_programs_are_compared_by_their_tokens(paid):
    threaded = (
        "import sys, threading, resource\nthreading.stack_size(1 << 27)\n"
        f"resource.setrlimit(resource.RLIMIT_STACK, (-1, -1))\ndef main(): {SUM}\n"
        "threading.Thread(target=main).start()"
    )
    right = [
        SUM + "\nprint()\nexit()",
        threaded,
        "print(' ', sum(map(int, open(0).read().split())))",
    ]
    assert paid("code", *right, tests=PROGRAM) == [1, 1, 1]
    assert paid("code", SUM + "\nprint(3)", SUM + "\n1 / 0", "", tests=PROGRAM) == [0, 0, 0]
    third = [{"input": "", "output": "0.3333333"}]
    assert paid("code", "print(1 / 3)", "print(0.33)", "print('nan')", tests=third) == [1, 0, 0]


def test_the_reason_names_the_test_what_was_expected_and_what_came(grade):
    times = ADD.replace("+", "*")
    [function] = grade("code", times, test_list=TESTS[1:])
    assert function["reason"] == "test 2 of 2 failed: assert add(-1, 1) == 0: expected 0, got -1"
    [unparsed] = grade("code", "def (", test_list=TESTS)
    assert "SyntaxError: invalid syntax" in unparsed["reason"]
    [program] = grade("code", "print(3)", tests=PROGRAM)
    assert program["reason"] == 'test 2 of 2 failed: input "5 5": expected "10", got "3"'
    [called] = grade("code", times, reference=PAIRED)
    assert called["reason"] == "test 1 of 2 failed: add(1, 2): expected [3], got 2"


def test_partial_gives_the_share_also_after_a_crash_or_a_timeout(paid):
    faulty = "def add(a, b):\n    if a == 1: {}\n    return a + b"
    faults = ["return 0", "1 / 0", "__import__('os')._exit(0)", "sum(itertools.count())"]
    for columns in [FUNCTION, {"test_list": TESTS}]:
        shares = paid("code,partial=true,timeout=0.3", *map(faulty.format, faults), **columns)
        assert shares == [2 / 3] * 4
    assert paid("code,partial=true", "print(3)", tests=PROGRAM) == [0.5]


@pytest.mark.parametrize(
    "columns",
    [
        {"test_list": ["assert add(1, 2) == "]},
        {"test_list": ["assert True"]},
        {"test_list": ["assert add(1, 2) == undefined"]},
        {"test_list": [*TESTS, "def more(): assert add(0, 0) == 0"]},
        {"test": "async def test_it(): assert add(1, 2) == 3"},
        {"test": "def test_it(fixture): assert add(1, 2) == 3"},
        {"test_list": ["import no_such_package", *TESTS]},
        {"entry_point": "add", "test": "def check(candidate):\n    pass"},
        {"entry_point": "add", "test": "assert add(1, 2) == helper(3)"},
        {"tests": [{"input": "1"}]},
        {"reference": {"inputs": ["1"], "outputs": []}},
        {"verification_info": {"language": "cpp", "test_cases": PROGRAM}},
        {"test_list": []},
    ],
)
def test_broken_tests_are_an_error_whatever_the_response(grade, columns):
    scores = grade("code", ADD, "def (", "", status=1, **columns)
    assert [(one["value"], one["status"]) for one in scores] == [(None, "error")] * 3


def test_a_python_that_cannot_run_ends_the_job(tmp_path):
    data = write_rows(tmp_path / "rows.jsonl", [{"response": ADD, "test_list": TESTS}])
    for setting, remedy in [("interpreter=absent", "interpreter=PATH"), ("memory=1MiB", "memory=")]:
        assert remedy in call(command("score", data, reward=f"code,{setting}"), status=2).stderr


def test_the_interpreters_packages_can_be_used(tmp_path):
    row = {"response": "import numpy\nadd = numpy.add", "test_list": TESTS}
    assert scores_of(tmp_path, [row], f"code,interpreter={sys.executable}")[0]["value"] == 1


def test_a_contests_many_tests_are_all_run(shared, grade):
    problem = read_rows(shared / "code/stdio_codecontests_problems.jsonl")[-1]
    solution = (
        "for _ in range(int(input())):\n"
        "    a, b, q = map(int, input().split())\n"
        "    sums = [0, *accumulate(x % a % b != x % b % a for x in range(a * b))]\n"
        "    below = lambda n: n // (a * b) * sums[-1] + sums[n % (a * b)]\n"
        "    for _ in range(q):\n"
        "        low, high = map(int, input().split())\n"
        "        print(below(high + 1) - below(low))\n"
    )
    [score] = grade("code", solution, tests=problem["tests"])
    assert score["reason"] == "{0} of {0} tests passed".format(len(problem["tests"]))


def test_a_pool_of_threads_does_its_work(paid):
    code = (
        "from concurrent.futures import ThreadPoolExecutor\n"
        "def f(items):\n"
        "    with ThreadPoolExecutor(max_workers=2) as pool:\n"
        "        return list(pool.map(abs, items))"
    )
    assert paid("code", code, test_list=["assert f([-1, 2, -3]) == [1, 2, 3]"]) == [1]
