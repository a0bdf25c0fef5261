import pytest
from lsprotocol import types

from fsmgen.formatter import format_spec
from tests.syntax.samples import EVERYTHING


def open_at(editor, marked, text=EVERYTHING):
    assert marked.replace("‸", "") in text
    editor.open(text.replace(marked.replace("‸", ""), marked, 1))


def lines_of(editor, locations):
    lines = editor.text.split("\n")
    return [lines[each.range.start.line].strip() for each in locations]


@pytest.mark.parametrize(
    ("use", "declaration"),
    [
        ("-> Paused‸", "state Paused {"),
        ("Moving.V‸an.Out", "state Van {"),
        ("on resume -> ‸Last", 'deep history Last as "last" -> Packing'),
        ("raise ‸packed", "internal event packed"),
        ("event.‸line.quantity", 'event pack(line: Line) as "order.pack"'),
        ("event.line.‸quantity", "record Line(sku: str, quantity: int = 1)"),
        ("lines[0].‸quantity", "record Line(sku: str, quantity: int = 1)"),
        ("{‸carrier!r", "state Booking(carrier: Carrier) {"),
        ("Booking(‸carrier=", "state Booking(carrier: Carrier) {"),
        ("Carrier.‸DHL", 'enum Carrier { UPS as "ups", DHL }'),
        ("on ‸booking.done", "run book(carrier) as booking"),
        ("run ‸book", "task book(carrier: Carrier) -> Decimal"),
        ("> ‸round_down(", "from math import floor as round_down, sqrt"),
        ("if ‸is_bulky", "guard is_bulky = ("),
        ("check ‸Packing", "state Packing {"),
    ],
)
def test_definition(editor, use, declaration):
    open_at(editor, use)
    assert lines_of(editor, editor.ask_here("definition")) == [declaration]


def test_a_name_with_two_meanings_has_two_definitions(editor):
    editor.open(
        "machine M\nevent a(n: int)\nevent b(n: int)\nstate S { on a, b if event.‸n }"
    )
    found = lines_of(editor, editor.ask_here("definition"))
    assert found == ["event a(n: int)", "event b(n: int)"]


def test_references_in_a_half_written_file(editor):
    open_at(editor, "event res‸ume", EVERYTHING + "state Broken { on ")
    context = types.ReferenceContext(include_declaration=False)
    assert lines_of(editor, editor.ask_here("references", context=context)) == [
        "send resume after (attempts * 2)",
        "cancel resume",
        "defer pack, resume",
        "on resume -> Last",
    ]
    context = types.ReferenceContext(include_declaration=True)
    assert len(editor.ask_here("references", context=context)) == 5


@pytest.mark.parametrize(
    ("use", "shown"),
    [
        ("-> ‸Packing", "# Lines are added here.\nstate Packing\n```"),
        ("-> ‸Packing", "Class `Packing`, stored as `'Open.Packing'`."),
        ("-> ‸Packing", "Handles `pack`, `packed`, `drop`."),
        ("on ‸pack ", "Method `pack`, class `PackEvent`, stored as `'order.pack'`."),
        ("on ‸pack ", "Handled in `Open.Packing`."),
        ("{ ‸attempts = 0", "# How often it was tried.\nattempts: int = 0\n```"),
        ("elif ‸may_retry", "guard may_retry = attempts < LIMIT and not"),
        ("-> ‸Decimal", "from decimal import Decimal"),
        ("on ‸booking.done", "Ends in `booking.done` or `booking.failed`."),
        ("machine ‸Shipping", "machine Shipping version 2"),
    ],
)
def test_hover(editor, use, shown):
    open_at(editor, use)
    assert shown in editor.ask_here("hover").contents.value


def test_hover_shows_the_type_of_a_result(editor):
    text = EVERYTHING.replace(
        "booking.done, booking.failed", "booking.done if event.result"
    )
    open_at(editor, "event.‸result", text)
    assert "result: Decimal" in editor.ask_here("hover").contents.value


def test_a_comment_cannot_leave_its_code_block(editor):
    editor.open("machine M\n# ```\n# ![x](y)\nfinal state ‸S")
    shown = editor.ask_here("hover").contents.value
    assert shown.startswith("````fsm\n# ```\n# ![x](y)\nfinal state S\n````")


def test_there_is_nothing_to_say_about_a_keyword_or_past_the_end(editor):
    open_at(editor, "de‸fer")
    assert editor.ask_here("hover") is None
    assert not editor.ask("definition", position=types.Position(9999, 9999))


def test_outline(editor):
    def names(symbols):
        return {each.name: names(each.children) for each in symbols}

    editor.open(EVERYTHING)
    outline = names(editor.ask("documentSymbol"))
    assert outline["Open"] == {"Last": {}, "Packing": {}, "Booking": {"carrier": {}}}
    assert list(outline["context"]) == ["attempts", "lines", "note"]
    assert {"LIMIT", "Carrier", "pack", "notify", "book", "may_retry"} < outline.keys()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_formatting(editor, newline):
    options = types.FormattingOptions(tab_size=8, insert_spaces=False)
    messy = "machine M\nevent a;state  S{on a->S}  # 😀"
    editor.open(messy.replace("\n", newline))
    tidy = editor.applied(editor.ask("formatting", options=options))
    assert tidy == format_spec(messy).replace("\n", newline)
    for unchanged in (tidy, messy + "\nstate {"):
        editor.change(unchanged)
        assert not editor.ask("formatting", options=options)


def test_colours_tell_a_keyword_from_a_name(editor):
    editor.open(
        'machine M\nevent state\nconst C = """😀\r\n\r\nb"""  # é\n'
        "state on { after 2s -> on; on state }"
    )
    kinds = editor.capabilities.semantic_tokens_provider.legend.token_types
    data, line, column, found = editor.ask("semanticTokens/full").data, 0, 0, []
    for down, across, length, kind, _ in zip(*[iter(data)] * 5, strict=True):
        line, column = line + down, across + (0 if down else column)
        ends = (types.Position(line, column + more) for more in (0, length))
        found.append(f"{editor.covered(types.Range(*ends))}:{kinds[kind]}")
    assert " ".join(found) == (
        "machine:keyword M:namespace event:keyword state:event const:keyword C:variable"
        ' """😀:string b""":string # é:comment state:keyword on:class after:keyword'
        " 2s:number on:class on:keyword state:event"
    )
