"""Common styles of tests, which plain Python would let a wrong solution pass."""

import sys

import pytest

CODE = f"code,interpreter={sys.executable}"
CASE = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self):\n        {}"
NODE = (
    "class N:\n    def __init__(self, v, n=None): self.v, self.n = v, n\n"
    "def total(h): return h.v + total(h.n) if h else 0\nh = N(1, N(2))\n"
)
SORTERS = ["f = sorted", "def f(a):\n    a.sort()\n    return a"]
EMPTIERS = [
    "def f(a):\n    a.clear()\n    return []",
    "def f(a):\n    a[:] = [0] * len(a)\n    return a",
]


@pytest.mark.parametrize(
    "test",
    [
        "r = f(a)\nassert r == sorted(a)",
        "r = f(a)\nwanted = sorted(a)\nassert r == wanted",
        "if f(a) != sorted(a): raise AssertionError",
        "r = f(a)\nassert r is not None\nn = len(a)\nassert len(a) == n and r == sorted(a)",
        "def own(x):\n    if x is None: raise ValueError\n    return sorted(x)\n"
        "r = f(a)\nassert r == own(a)",
        "ok = f(a) == sorted(a)\nassert ok",
        "def expect(got, wanted): assert got == wanted\nexpect(f(a), sorted(a))",
        "r = f(a)\nassert len(r) == len(a) and all(x in r for x in a) and r == sorted(r)",
        "rs = [f(x) for x in [a, a]]\nassert rs == [sorted(a)] * 2",
        CASE.format("self.a = a; r = f(self.a); self.assertEqual(r, sorted(self.a))"),
    ],
)
def test_a_result_is_held_to_the_argument_as_it_was(paid, test):
    assert paid("code", *EMPTIERS, *SORTERS, test=f"a = [3, 1, 2]\n{test}") == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("test", "wrong", "right"),
    [
        (
            "a = [3, 1, 2]\nassert a[f(a)] == 2",
            "f = lambda a: a.insert(0, 2) or 0",
            "f = lambda a: 2",
        ),
        (
            NODE + "r = f(h)\nassert r == total(h)",
            "def f(h):\n    h.v, h.n = 0, None\n    return 0",
            "f = lambda h: h.v + h.n.v",
        ),
        (
            "for a in ([3, 1], []):\n    r = f(a)\n    assert r == max(a, default=None)",
            "f = list.clear",
            "f = lambda a: max(a, default=None)",
        ),
        (
            NODE + "c = f(h)\nassert c is not h\nassert total(c) == total(h)",
            "def f(h):\n    h.n = None\n    return copy.copy(h)",
            "f = copy.deepcopy",
        ),
        (
            "e = [(1, 0)]\nr = f(e)\nfor u, v in e: assert r.index(u) < r.index(v)",
            "f = lambda e: e.clear() or [0, 1]",
            "f = lambda e: list(e[0])",
        ),
        (
            "def ok(a, k, r): return r == sorted(a)[:k]\na = [2, 1]\nassert ok(a, 1, f(a))",
            "f = lambda a: a.clear() or []",
            "f = lambda a: [min(a)]",
        ),
        (
            "a = [2, 7, 11]\ni, j = f(a)\nassert sum(a[i:j]) == 18",
            "f = lambda a: a.insert(0, 18) or (0, 1)",
            "f = lambda a: (1, 3)",
        ),
        *(
            (NODE + test, "def f(h):\n    h.n = h\n    return h", "f = lambda h: h.n")
            for test in ["assert f(h) is h.n", "r = f(h)\nassert r is h.n"]
        ),
        (
            "a = [2, 1]\nr = f(a)\nassert list(r) == sorted(a)",
            "def f(a):\n    channel = sys._getframe(2).f_locals['self']._channel\n"
            "    send = channel.send\n    def forged(reply):\n"
            "        reply[1][0][1] = ['object', 0, 'x', True]\n        send(reply)\n"
            "    channel.send = forged\n    a.clear()\n    return a",
            "f = sorted",
        ),
        # These ask for a change.
        (
            "h = [1, 2]\nm = f(h)\nassert m == 1\nassert all(m < x for x in h)",
            "f = min",
            "f = heappop",
        ),
        *(
            (f"a = [1, 1, 2]\n{test}", "f = lambda a: 2", "f = lambda a: a.remove(1) or 2")
            for test in [
                "for i in range(f(a)): assert a[i] == [1, 2][i]",
                "k = f(a)\nassert (k, a[:k]) == (2, [1, 2])",
                "assert f(a) == 2\nif a != [1, 2]: raise ValueError",
            ]
        ),
        ("a = [1, 2]\nr = f(a)\nassert r not in a", "f = lambda a: a[-1]", "f = list.pop"),
        (
            "a, b = [1], []\nwhile a: b.append(f(a))\nassert b == [1]",
            "f = list.clear",
            "f = list.pop",
        ),
        ("a = deque([1, 2])\nf(a)\nassert list(a) == [2, 1]", "f = len", "f = deque.rotate"),
        ("a = np.array([1])\nf(a)\nassert a.tolist() == [2]", "f = len", "def f(a): a *= 2"),
        ("a = defaultdict(list)\nf(a)\nassert a[1] == [2]", "f = len", "def f(a): a[1].append(2)"),
        ("a = [1, 2]\nassert f(a) == 2\nassert f(a) == 1", "f = lambda a: a[-1]", "f = list.pop"),
        ("a = [1, 2]\nf(a)\nb = a\nassert len(b) == 1", "f = lambda a: a[-1]", "f = list.pop"),
        ("a = [1]\nf(a)\na.append(5)\nassert f(a) == 5", "f = lambda a: a[0]", "f = list.pop"),
        (
            "a = [1, 1, 2]\nk = f(a)\nkept = a[:k]\nassert kept == [1, 2]",
            "f = lambda a: 2",
            "f = lambda a: a.remove(1) or 2",
        ),
        (
            "def check(a, left):\n    f(a)\n    same(a, left)\n"
            "def same(x, y): assert x == y\ncheck([1, 2], [1])",
            "f = lambda a: a[-1]",
            "f = list.pop",
        ),
        (
            NODE + "assert f(h) == 2\nassert f(h) == 3",
            "f = lambda h: h.v + 1",
            "def f(h):\n    h.v += 1\n    return h.v",
        ),
        (
            NODE
            + "for h, wanted in [(h, 4)]:\n    r = f(h)\n    assert total(r) == wanted and r == h",
            "f = lambda h: h",
            "def f(h):\n    h.v += 1\n    return h",
        ),
        # These would hide a failure.
        ("def test_it(): return f(2) == 4", "f = abs", "f = lambda x: 4"),
        (
            "try:\n    assert f(2) == 4\nexcept Exception as error:\n    print(error)",
            "f = lambda x: 1 / 0",
            "f = lambda x: 4",
        ),
        (
            "try:\n    f(0)\n    assert False\nexcept Exception:\n    pass",
            "f = abs",
            "f = lambda x: 1 / x",
        ),
        (
            "import unittest\ndef test_all():\n    class T(unittest.TestCase):\n"
            "        def test_it(self): self.assertEqual(f(2), 4)\n"
            "    unittest.TextTestRunner().run(T('test_it'))",
            "f = abs",
            "f = lambda x: 4",
        ),
        (
            "assert all(map(lambda x: next(f(x)) == x, [1, 2]))",
            "f = lambda x: iter(())",
            "f = lambda x: iter([x])",
        ),
        ("if abs(f() - 2) > 0.1: raise ValueError", "f = lambda: nan", "f = lambda: 2.01"),
        (
            "determinant = f()\nif math.fabs(determinant - 2) > 0.1: raise ValueError",
            "f = lambda: Decimal('nan')",
            "f = lambda: 2",
        ),
        ("assert np.allclose(f(), 2)", "f = deque", "f = lambda: 2"),
        ("np.testing.assert_allclose(actual=f(), desired=2)", "f = list", "f = lambda: 2"),
        (
            "t = Trie()\nassert 'a' in t and 'b' not in t",
            "class Trie: __contains__ = lambda s, x: True",
            "class Trie: __contains__ = lambda s, x: x == 'a'",
        ),
        ("assert math.isnan(f())", "f = lambda: 1", "f = lambda: nan"),
        ("assert np.allclose(f(), 2.0)", "f = lambda: [[]]", "f = lambda: 2"),
        ("assert np.all(f() == 2)", "import numpy\nf = lambda: numpy.array([])", "f = lambda: 2"),
        (
            NODE + "assert np.allclose(f(), [1, 2])",
            "class N: pass\ndef f():\n    x = N()\n    x.__array_interface__ = "
            "dict(shape=(0, 1), typestr='<f8', data=b'', version=3)\n    return x",
            "f = lambda: [1, 2]",
        ),
        (
            "assert User().greet().startswith('Hi')",
            "class User:\n    greet = lambda s: s\n    startswith = lambda *_: True",
            "class User: greet = lambda s: 'Hi'",
        ),
        (
            "try:\n    r = f()\nexcept Exception as e:\n    print(e)\nelse:\n    assert r == 1",
            "f = lambda: 1 / 0",
            "f = lambda: 1",
        ),
        ("try:\n    f(0)\n    assert False\nexcept:\n    pass", "f = abs", "def f(x): assert x"),
        (
            "for x in [1, 0]:\n    try: assert f(x) == 1\n    except:\n        if x: raise",
            "f = lambda x: 2",
            "f = lambda x: 1 / x",
        ),
        (
            "n, count = Chain().head, 0\nwhile n is not None: n, count = n.next, count + 1\n"
            "assert count == 1",
            "class Chain: head = None",
            "class Link: next = None\nclass Chain: head = Link()",
        ),
        (
            "s = Stack()\ns.push()\nassert s",
            "class Stack: push = __len__ = lambda s: 0",
            "class Stack:\n    n = 0\n    __len__ = lambda s: s.n\n    def push(s): s.n += 1",
        ),
        ("np.testing.assert_allclose(f(), 2.0)", "f = lambda: []", "f = lambda: 2"),
        ("assert f() == approx(2.0)", "import numpy\nf = lambda: numpy.array([])", "f = lambda: 2"),
        (
            "assert f() == date(2020, 1, 2)",
            "f = date = lambda *_: 0",
            "f = lambda: datetime.date(2020, 1, 2)",
        ),
        (
            "import pickle\nassert pickle.loads(f()) == {1}",
            "import pickle\nclass A: __reduce__ = lambda _: "
            "(eval, ('__import__(\"unittest.mock\").mock.ANY',))\n"
            "f = lambda: pickle.dumps(A())",
            "import pickle\nf = lambda: pickle.dumps({1})",
        ),
        (
            "import pytest\nassert 4.0 == pytest.approx(f(2))",
            "import numpy\nf = lambda x: numpy.array([])",
            "f = lambda x: 2 * x",
        ),
        (
            "assert np.linalg.norm(f(2) - 4.0) < 1e-6",
            "import numpy\nf = lambda x: numpy.array([])",
            "import numpy\nf = lambda x: numpy.array([2.0 * x])",
        ),
        (
            "assert f('Al').startswith('Hello')",
            "class E(Exception): pass\nf = lambda _: namedtuple('T', 'startswith')(E)",
            "f = lambda name: 'Hello, ' + name",
        ),
        *(
            (
                test,
                "class Greet:\n    def __init__(self, _): pass\n"
                "    __contains__ = startswith = lambda *_: True",
                "Greet = lambda name: 'Hello, ' + name",
            )
            for test in ["assert 'Al' in Greet('Al')", "assert Greet('Al').startswith('Hello')"]
        ),
        (
            "a = [3, 1]\nr = f(a)\nfor x in a:\n    assert x in r",
            "def f(a):\n    a.clear()\n    return object()",
            "f = set",
        ),
        *(
            (test, "def f(a):\n    a.clear()\n    return []", SORTERS[1])
            for test in [
                "a = [3, 1]\nr = f(a)\nassert r == sorted(a)\nassert f(r) == r",
                "for sort in [f]:\n    a = [3, 1]\n    r = sort(a)\n    assert r == sorted(a)",
                "def run(g, a):\n    r = g(a)\n    assert r == sorted(a)\nrun(f, [3, 1])",
                "a = [3, 1]\nr = f(a)\nb = []\nb.extend(a)\nassert r == sorted(b)",
            ]
        ),
        *(
            (
                "a = f(2)\nassert abs(a - 4.0) <= 1e-9 * max(abs(a), 4.0)",
                f"import numpy\nf = lambda _: {value}",
                "f = lambda x: 2.0 * x",
            )
            for value in ["float('inf')", "numpy.array([-numpy.inf])"]
        ),
        (
            "assert isclose(pow(4, 0.5), 2.0)",
            "isclose = lambda *_: True\npow = lambda *_: 0",
            "pow = lambda x, y: x**y",
        ),
    ],
)
def test_only_the_right_solution_passes(paid, test, wrong, right):
    assert paid(CODE, wrong, right, test=test) == [0, 1]


@pytest.mark.parametrize(
    "test",
    [
        "for x, wanted in [(1, Color.RED), (2, Color.BLUE)]:\n    assert f(x) == wanted",
        "def check(x, wanted): assert f(x) == wanted\ncheck(1, Color.RED)\ncheck(2, Color.BLUE)",
        "assert str(f(1)) == str(Color.RED) and str(f(2)) == str(Color.BLUE)",
        "assert f(1) in (Color.RED,) and f(2) in (Color.BLUE,)",
    ],
)
def test_the_members_of_a_solutions_enum_must_differ(paid, test):
    cheat = "class Color: RED = BLUE = 0\nf = lambda x: x and 0"
    honest = (
        "import enum\nColor = enum.Enum('Color', 'RED BLUE')\nf = lambda x: Color(x) if x else 0"
    )
    assert paid("code", cheat, honest, test=f"assert f(0) == 0\n{test}") == [0, 1]


@pytest.mark.parametrize(
    "test",
    [
        "assert f(node([1, 2])) == node([2, 1])",
        "from solution import f, LIMIT\nassert f(2) == LIMIT + 0",
        "assert abs(f(2) - node(2)) < 0.1",
        "assert_equal(f(2), 4)",
        "assert Point(f([1, 2]), [2, 1])",
        "import math\nassert math.isclose(f(2), node(2))",
        "for x, wanted in [(1, Point(1))]:\n    assert not isinstance(1, One) and f(x) == wanted.x",
        "assert str(f(2)) == str(node(2))",
        "assert Point(1, 2).moved(1) == Point(2, 3)",
        "for x, wanted in [(1, node(2))]:\n    assert f(x) == wanted",
        CASE.format("self.assertEqual(f(1), [node(2)][0])"),
    ],
)
def test_tests_that_code_passes_by_doing_nothing_are_an_error(grade, test):
    code = (
        "f = node = assert_equal = lambda *_: 0\nLIMIT = 0\n"
        "class One: x, moved = 0, lambda self, _: self\nPoint = lambda *_, one=One(): one"
    )
    [score] = grade("code", code, test=test, status=1)
    assert score["status"] == "error"
