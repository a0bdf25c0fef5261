"""Each expression has the value that Python itself gives it."""

import random

import pytest

DATA = {"a": 7, "b": -3, "s": "héllo", "xs": [3, 1, 2], "d": {"k": 1}, "n": None}
FIELDS = "a: int, b: int, s: str, xs: list[int], d: dict[str, int], n: int | None"

LITERALS = r"""
1_000 ; 0x1F ; 0o17 ; 0b101 ; 1.5e3 ; .5 ; 2. ; 1e308 ; -0.0 ; 10**30 ; True ; None
"a" 'b' ; '"' ; "'" ; "\n\t\\" ; r"\d+" ; b"\x00\xff" ; "\N{SNOWMAN}é\U0001F600" ; "#"
() ; (a,) ; (a, b) ; [] ; [a, *xs,] ; {a} ; {*xs, b} ; {} ; {s: a, **d} ; (*xs,) ; [[a], [b]]
"""
OPERATORS = """
a + b * 2 ; (a + b) * 2 ; a - (b - 1) ; a - b - 1 ; a / b ; a // b ; a % b ; a // (b * 2)
-a ** 2 ; (-a) ** 2 ; 2 ** -1 ; 2 ** 3 ** 2 ; (2 ** 3) ** 2 ; - -a ; ~a ; +b ; b ** 2
a << 1 + 1 ; (a << 1) + 1 ; a | b & 5 ; (a | b) & 5 ; a ^ b | 1 ; a >> 1 ; "%s!" % s
b < 0 < a ; (b < 0) < a ; a == 7 != b ; a in xs ; a not in xs ; n is None ; n is not None
not a == b ; (not a) == b ; a and b ; n or b ; n and 1 or 2 ; n and (1 or 2) ; not (a and n)
a if n else b ; 1 if n else 2 if a else 3 ; (1 if a else 2) + 3 ; (n if a else 1) if b else 4
"""
ACCESS = """
xs[0] ; xs[-1] ; xs[1:] ; xs[:-1] ; xs[::-1] ; xs[0:3:2] ; xs[:] ; d["k"] ; {(1, 2): a}[1, 2]
s.upper() ; s.split("l", maxsplit=1) ; (a + b).bit_length() ; (1).real ; (-a).real ; b.real
len(xs) ; max([*xs, a]) ; sorted(xs, reverse=True) ; sum(map(abs, [a, b])) ; d.get("x", b)
round(a / b, 2) ; list(zip(xs, s)) ; dict(d, z=a) ; isinstance(n, int | str) ; ", ".join(s)
"""
F_STRINGS = r"""
f"{a}" ; f"{a}{b} {s}" ; f"{{{a}}}" ; f"{s!r}" ; f"{s!a:>12}" ; f"{a / b:.2f}" ; f"plain"
f"{a:{a}}" ; f"{a:0{a}d}|" ; f"{d['k']}" ; f'{d["k"]}' ; f"{a=}" ; f"{a + b = :4}" ; f"{a != b}"
f"{'y' if a else 'n'}" ; f"{ {a: b}[a] }" ; f"'{s}' \"{s}\"\n" ; rf"\d{a}" ; "{a}" f"{a}"
f"{f'{a}'}" ; f"{xs[1:]}" ; f"{(a, b)}" ; f"\\{a}\\" ; f"{s.replace('l', '{')}" ; f"é{s}☃{a}"
"""


def evaluate(load, expressions):
    """Once with the data in the context, and once with it freshly assigned."""
    calls = "\n".join(f"show({each})" for each in expressions)
    machine = load(f"""machine Calculator
        context({FIELDS})
        event read
        event assign
        action show(value: object)
        state Ready {{
          on read {{ {calls} }}
          on assign {{ a = a + 0; b = b or 0; s = s if a else ""; xs += []; {calls} }}
        }}""")
    state = machine.start(**DATA)
    for _, effects in state.read(), state.assign():
        yield dict(zip(expressions, (repr(e.value) for e in effects), strict=True))


@pytest.mark.parametrize(
    "table",
    [LITERALS, OPERATORS, ACCESS, F_STRINGS],
    ids=["literals", "operators", "access", "f-strings"],
)
def test_an_expression_means_what_it_does_in_python(load, table):
    expressions = table.strip().replace("\n", " ; ").split(" ; ")
    expected = {each: repr(eval(each, dict(DATA))) for each in expressions}
    for values in evaluate(load, expressions):
        assert values == expected


def random_expression(rng, depth):
    if depth == 0:
        return rng.choice(["a", "b", "2", "xs[1]"])
    x, y, z = (random_expression(rng, rng.randrange(depth)) for _ in range(3))
    operator = rng.choice("+ - * & | ^ < == >= and or".split())
    forms = [f"{x} {operator} {y}"] * 4 + [
        f"{x} if {y} else {z}",
        f"(not {x})",
        f"-{x}",
    ]
    return rng.choice(["{}", "({})"]).format(rng.choice(forms))


def test_precedence_survives_in_random_expressions(load):
    rng, expected = random.Random(1), {}
    while len(expected) < 150:
        text = random_expression(rng, 5)
        try:
            expected[text] = repr(eval(text, dict(DATA)))
        except SyntaxError:
            continue
    for values in evaluate(load, [*expected]):
        assert values == expected


GUARDS = """machine Guards
context(a: bool, b: bool, n: int = 5)
event test
action show(value: object)
guard either = a or b
guard larger = n + 1 if a else n - 1
state Ready {
  on test { n -= 1 - 3; n *= 1 + 1; show(not either); show(either and b); show(larger * 2) }
}
"""


def test_a_named_guard_and_an_assigned_value_keep_their_brackets(load):
    _, effects = load(GUARDS).start(a=True, b=False).test()
    assert [each.value for each in effects] == [False, False, 30]
