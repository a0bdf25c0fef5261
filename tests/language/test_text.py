"""Comments, strings and stored names survive exactly, and stay text."""

import ast
import sys
from types import ModuleType

import pytest

from fsmgen.compiler import compile_spec
from fsmgen.emit.formatting import format_code

TEXTS = [
    r"C:\new\Users\x \N{oops} ends in \ ".strip(),
    '"""; raise SystemExit; """',
    "''' and a final quote\"",
    '"quoted"',
    "{{ jinja }} {% raw %} {braces} %s",
    "type: ignore  # fmt: off",
    "é 😀 \ue000\uf8ff two  spaces",
    "long " * 40 + "end",
]

SPEC = """# {text}
machine Texts
# {text}
enum Kind {{ ONE as {literal} }}
# {text}
record Item(label: str = {literal})
const LABEL = {literal}
# {text}
context(label: str = {literal})
# {text}
event go(label: str = {literal}) as {literal}
# {text}
action log(text: str)
# {text}
state Open as {literal} {{
  # {text}
  on go if event.label == {literal} {{ log({literal}); log(f"{{label}}" {literal}) }}
  after 1s {{}}
}}
"""


@pytest.fixture
def build(monkeypatch):
    """With black, which has opinions on docstrings."""

    def built(text):
        compilation = compile_spec(text, "texts.fsm")
        assert compilation.draft, compilation.diagnostics
        module = ModuleType("texts")
        monkeypatch.setitem(sys.modules, "texts", module)
        exec(format_code(compilation.draft.text), vars(module))
        return module

    return built


@pytest.mark.parametrize("text", TEXTS, ids=range(len(TEXTS)))
def test_text_survives_in_every_place(build, text):
    stored = text if text.isprintable() else "plain"
    spec = SPEC.replace("as {literal}", "as {stored}")
    machine = build(spec.format(text=text, literal=repr(text), stored=repr(stored)))
    documented = [machine, machine.Kind, machine.Item, machine.Context, machine.Open]
    documented += [machine.GoEvent, machine.Actions.log]
    assert [each.__doc__ for each in documented] == [text] * len(documented)

    state, _ = machine.start()
    assert machine.LABEL == machine.Item().label == state.context.label == text
    assert machine.Kind.ONE == state.NAME == machine.GoEvent.NAME == stored
    assert [each.text for each in state.go()[1]] == [text, text * 2]
    assert machine.from_json(machine.to_json(state)) == state
    _, _, literal = machine.refusal(state, machine.GoEvent("")).partition(" == ")
    assert ast.literal_eval(literal) == text


@pytest.mark.parametrize("character", "\0\x0b\x0c\x1b\x1c\x85\u2028\u202e", ids=ascii)
def test_a_control_character_in_a_string_stays_in_it(build, character):
    literal = ascii(f"a{character}b")
    machine = build(f"machine M\nconst A = {literal}\nconst B = f{literal}\nstate S")
    assert machine.A == machine.B == f"a{character}b"


def test_a_comment_of_several_lines_keeps_its_layout():
    spec = "machine M\n# Not this.\n\n# One.\n#\n#   - two\n# Three.\nfinal state S # Nor this."
    tree = ast.parse(format_code(compile_spec(spec, "m.fsm").draft.text))
    (state,) = [each for each in tree.body if getattr(each, "name", "") == "S"]
    assert ast.get_docstring(state) == "One.\n\n  - two\nThree."
