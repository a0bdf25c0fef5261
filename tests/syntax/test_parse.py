import ast
import keyword
import random

import pytest
from lark import Lark

from fsmgen.syntax import tree
from fsmgen.syntax.grammar import grammar
from fsmgen.syntax.spelling import spell
from tests.syntax.samples import EVERYTHING, meaning, parsed, scrambled

WORDS = sorted({*grammar().keywords, *keyword.kwlist, "done", "one", "states"})


def item(text):
    (only,) = parsed(f"machine M\n{text}").items
    return only


def expression(text):
    return item(f"const X = {text}").value


def written(text, span):
    return text.split("\n")[span.line - 1][span.column : span.end_column]


def test_plain_lark_reads_the_grammar_without_a_conflict():
    lark = Lark.open_from_package(
        "fsmgen.syntax", "fsm.lark", parser="lalr", start="spec"
    )
    assert lark.parse(EVERYTHING).data == "spec"


def test_a_transition():
    text = "on a, b.done if x -> local P.Q(1, y=2), R { raise c }"
    found = item(text)
    assert [name.text for name in found.trigger.events] == ["a", "b.done"]
    assert (found.guard.id, found.local) == ("x", True)
    first, second = found.targets
    assert (first.name.text, second.name.text) == ("P.Q", "R")
    assert (first.arguments[0].value, first.keywords[0].arg) == (1, "y")
    assert written(f"\n{text}", first.span) == "P.Q(1, y=2)"
    assert written(f"\n{text}", found.span) == text
    assert found.body[0].event.name.text == "c"


@pytest.mark.parametrize(
    ("text", "seconds"), [("30s", 30), ("100ms", 0.1), ("1.1h", 3960), ("2d", 172800)]
)
def test_delays_are_exact_seconds(text, seconds):
    delay = item(f"after {text} -> A").trigger.delay
    assert (delay.value.value, delay.text) == (seconds, text)


def test_an_elif_stands_alone_in_otherwise():
    (first,) = item("entry { if a { f() }\nelif b {}\nelse { g(); h() } }").body
    (second,) = first.otherwise
    assert (len(first.then), second.condition.id, len(second.otherwise)) == (1, "b", 2)


@pytest.mark.parametrize(
    "text",
    [
        "-a ** -b * (c + d) // e % f @ g",
        "a | b ^ c & d << 1 >> 2 - ~e",
        "not a < b <= c is not d not in e or f and g and h",
        "a if b else c if d else e",
        "a.b(c, d=1)[1:2, ::3][:][f,].g",
        "[(), (a,), (*a, b), {}, {a}, {a: b, **c}, [*a], ...]",
        "(0x1F, 1_000, 1.5e-3, .5, 2j, None, True)",
        r"""('a\n' "b", r'\d', b'\x00' b'a', '''x'y''', "\N{BULLET}")""",
    ],
)
def test_an_expression_is_what_python_makes_of_it(text):
    padded = f"(\n{' ' * len('const X = ')}{text})"
    expected = ast.parse(padded, mode="eval").body
    assert ast.dump(expression(text), include_attributes=True) == ast.dump(
        expected, include_attributes=True
    )


@pytest.mark.parametrize(
    "text",
    [
        """f"a{x!r:>{w}}b {{c}} {d['k']} {x = } {x=:3} {x != w}" 'z'""",
        r'''f"\N{BULLET}\t{x:}\"" rf"\d{f'{x}'}\{x}"''',
        'f"""say "{x\n + w}" """',
        'f""',
    ],
)
def test_an_f_string_gives_what_python_gives(text):
    scope = {"x": 1, "w": 4, "d": {"k": "v"}}
    code = compile(ast.Expression(expression(text)), "spec", "eval")
    assert eval(code, scope) == eval(text, scope)


def test_columns_count_characters_inside_f_strings_too():
    text = 'machine M\nconst X = "é😀" + f"""ü{größe.b}\n {a + bc:{d}}"""'
    nodes = ast.walk(parsed(text).items[0].value)
    names = [node for node in nodes if isinstance(node, ast.Name)]
    assert len(names) == 4
    assert all(written(text, tree.span_of(name)) == name.id for name in names)


def test_names_are_normalised_as_in_python():
    assert item("event cafe\u0301_\ufb01n").name.text == "caf\xe9_fin"
    assert item("state स्थिति").name.text == "स्थिति"


@pytest.mark.parametrize("word", WORDS)
def test_any_word_is_a_name(word):
    event, action, state = parsed(f"""machine {word}
        event {word}({word}: int)
        action {word}()
        state {word} {{
          on {word}, {word}.done if event.{word} -> {word} {{ raise {word}; send {word} }}
          on {word} -> local {word}.{word}
          defer {word}
        }}""").items
    first, second, defer = state.members
    names = [event.name, event.fields[0].name, action.name, state.name, defer.events[0]]
    names += [first.trigger.events[0], first.targets[0].name]
    names += [statement.event.name for statement in first.body]
    assert {name.text for name in names} == {first.guard.attr} == {word}
    assert (first.local, second.local) == (False, True)


@pytest.mark.parametrize("word", ["send", "cancel", "raise", "exit", "else", "import"])
def test_a_statement_may_start_with_a_name_that_looks_like_a_keyword(word):
    body = item(f"entry {{ if a {{}}\n{word} += {word}; if a {{}}\n{word}(1) }}").body
    assert (body[1].target.id, body[3].value.func.id) == (word, word)


def test_only_the_comment_directly_above_is_a_doc():
    spec = parsed("""# One.
        #
        #   Two.
        machine M  # Beside.
        event a
        # Apart.

        event b
        # For c.
        internal event c(
          x: int,  # Beside.
          y: int,
          # For z.
          z: int); event d
        """)
    a, b, c, d = spec.items
    assert spec.header.doc == "One.\n\n  Two."
    assert [each.doc for each in (a, b, c, d)] == [None, None, "For c.", None]
    assert [field.doc for field in c.fields] == [None, None, "For z."]


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_a_file_as_people_save_it(line_end):
    spec = parsed("\ufeff" + EVERYTHING.rstrip().replace("\n", line_end))
    assert spec.text == EVERYTHING.rstrip()
    assert meaning(spec) == meaning(parsed(EVERYTHING))


@pytest.mark.parametrize("seed", range(10))
def test_layout_does_not_matter(seed):
    text = scrambled(EVERYTHING, random.Random(seed), comments=False)
    assert meaning(parsed(text)) == meaning(parsed(EVERYTHING))


def test_an_expression_has_one_spelling():
    text = """(a . b=='x'  # why\n and (not c) and (d or e) or f('"', "'", b'y'))"""
    expected = """a.b == "x" and not c and (d or e) or f('"', "'", b"y")"""
    assert spell(expression(text)) == expected


@pytest.mark.parametrize(
    "text", ["""f"{d['k']}" == x""", """f"{{{a!r:>{n}}}}" + f"{f'{a}'}\\n\""""]
)
def test_an_f_string_is_spelt_alike_by_every_python(text):
    (guard,) = parsed(f"machine M\nguard g = {text}").items
    assert spell(guard.value) == text
