import re

import pytest
from pygls.exceptions import JsonRpcException

from tests.syntax.samples import EVERYTHING


def renamed(editor, text, name="fresh"):
    editor.open(text)
    return editor.applied(editor.ask_here("rename", new_name=name).changes[editor.uri])


# `§` is a name that must change, and is written `n` before. A plain `n` must stay.
@pytest.mark.parametrize(
    "body",
    [
        "state A { state § { on go -> B.n } }; state B { state n { on go -> A.§ } }",
        "state A(§: int = 0) { on go -> B(n=§) }; state B(n: int) { on go -> A(§=n) }",
        "event §; state A { on § { send §; cancel § }; defer § }  # n",
        "context(§: int); state A { on go if f'😀{§:>{§}}n' { § += 1 } }",
        # One use that means several fields ties them together.
        "event a(§: int); event b(§: int); event c(n: int)\n"
        "state A { on a, b if event.§; on c if event.n }",
        "state A(§: int = 0) { on go if g -> B(1) }; guard g = § > 0\n"
        "state B(§: int) { on go if g -> C(§) }; state C(n: int) { on go if n }",
        "parallel P { state L(§: int = 0); state R(§: int = 0); on go -> P(§=1) }",
        "task § -> int; state A { run §; on §.done, §.failed -> A }",
        "task § -> int; state A { run § as n; on n.done, n.failed -> A }",
        "state A { run n as §; on go -> B }; state B { run n as § }; task n -> int\n"
        "on §.done, §.failed -> A",
        "record R(§: int); record S(n: int); context(r: dict[str, R | None], s: S)\n"
        "state A { on go if r['n'].§ > s.n + R(§=1).§ }",
        "enum E { §, m }; context(n: E = E.§); state A { on go if n == E.§ }",
        "from math import floor as §; state A { on go if §(1.5) }",
        "action §(n: int); state A { on go { §(n=1) } }",
    ],
)
def test_every_use_changes_and_nothing_else(editor, body):
    text = f"machine M\nevent go\n{body}\n"
    for place in re.finditer("§", text):
        marked = f"{text[: place.start()]}‸{text[place.start() :]}".replace("§", "n")
        assert renamed(editor, marked) == text.replace("§", "fresh")
        assert editor.covered(editor.ask_here("prepareRename")) == "n"
    assert editor.messages == []


def test_an_import_gets_an_alias(editor):
    text = "machine M\nfrom math import pi\nstate A { always if ‸pi < 0 }"
    assert renamed(editor, text) == (
        "machine M\nfrom math import pi as fresh\nstate A { always if fresh < 0 }"
    )


@pytest.mark.parametrize(
    ("body", "name", "reason"),
    [
        ("state ‸A { on go -> B }; state B", "B", "declared twice"),
        ("state ‸A", "two words", "not a name"),
        ("state ‸A", "", "not a name"),
        ("state ‸A { on go -> Missing }", "B", "errors first"),
        ("state ‸A { on go -> }", "B", "errors first"),
        ("st‸ate A", "B", "no name here"),
        ("context(‸n: int); state A { on go if len('a') }", "len", "in use"),
        (
            "const K = 1; state A(‸n: int = 0) { on go if n > K }",
            "K",
            "would break line 3",
        ),
        ("state A { state ‸X { on go -> B } }; state B", "B", "in use"),
        ("context(‸n: bool); state A { on go if n }", "True", "would break line 3"),
        ("context(‸n: int); guard g = n > 0; state A", "m", "until it is used"),
        (
            "from m import f; record R(‸n: int); state A { on go if f(R(1)).n }",
            "m",
            "only to mypy",
        ),
        (
            "from m import f; record R(‸n: int); state A { on go if f(R(1), n=2) }",
            "m",
            "only to mypy",
        ),
        (
            "state A { history H -> B(n=1); state B(‸n: int = 0) }",
            "m",
            "never taken",
        ),
        (
            "task t -> int; state A { run t; on t.done if event.‸result; on t.done,"
            " t.failed }",
            "value",
            "fixed field",
        ),
    ],
)
def test_what_cannot_be_right_is_refused(editor, body, name, reason):
    with pytest.raises(JsonRpcException, match=reason):
        renamed(editor, f"machine M\nevent go\n{body}\n", name)


@pytest.mark.parametrize(
    ("name", "warning"),
    [
        ("state ‸Packing", 'add `as "Open.Packing"`'),
        ("event ‸drop", 'add `as "drop"`'),
        ('"ups", ‸DHL', 'add `as "DHL"`'),
        ("  ‸attempts: int", "`version 3` and an `upgrade from 2`"),
        ("state ‸Dropped", None),
        ("event ‸pack(", None),
        ("guard ‸may_retry", None),
    ],
)
def test_a_stored_machine_warns_of_stored_names(editor, name, warning):
    renamed(editor, EVERYTHING.replace(name.replace("‸", ""), name), "Fresh")
    assert [warning in each for each in editor.messages] == [True] * bool(warning)


def test_every_declaration_can_be_renamed_and_back(editor):
    def flattened(symbols):
        for each in symbols:
            yield each
            yield from flattened(each.children)

    editor.open(EVERYTHING)
    for symbol in list(flattened(editor.ask("documentSymbol"))):
        if symbol.name != "context":
            editor.cursor = symbol.selection_range.start
            for name in ("Fresh", symbol.name):
                edit = editor.ask_here("rename", new_name=name)
                found = editor.change(editor.applied(edit.changes[editor.uri]))
                assert [each for each in found if each.severity == 1] == []
                assert ("Fresh" in editor.text) == (name == "Fresh")
            assert editor.text == EVERYTHING
