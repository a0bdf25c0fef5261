import pytest

SHOP = """\
machine Shop
from decimal import Decimal
const LIMIT = 3
enum Size { SMALL, LARGE }
record Line(sku: str, size: Size)
context(lines: list[Line] = [])
event add(line: Line, note: str)
event leave(note: str)
internal event filled
action show(text: str)
task charge(amount: Decimal) -> Line
guard is_full = len(lines) > LIMIT
state Paying(total: Decimal) { run charge(total) }
parallel Lights {
  state Left { state On }
  state Right { state On }
}
state Browsing(page: int = 1) {
  history Back
  # Shows one article.
  state Looking(sku: str = "") {
"""
STATES = "Looking Paying Lights Browsing Left Lights.Left.On Right Lights.Right.On"
ENDINGS = {"closed": "\n  }\n}\n", "unclosed": ""}


def offered(editor, text):
    editor.open(text)
    return [each.label for each in editor.ask_here("completion")]


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("on ‸", "add leave filled charge.done charge.failed"),
        ("on add, le‸", "add leave filled charge.done charge.failed"),
        ("on charge.‸", "done failed"),
        ("defer ‸", "add leave charge.done charge.failed"),
        ("on add ‸", "if"),
        ("on add -> ‸", f"{STATES} Back"),
        ("on add ->‸ { show('') }", f"{STATES} Back"),
        ("on add if is_full -> local Pa‸", f"{STATES} Back"),
        ("on add -> Left.On, Right.‸", "On"),
        ("finished ‸", STATES),
        ("always if active(‸", STATES),
        ("run ‸", "charge"),
        ("on add if event.‸", "line note"),
        ("on add, leave -> Looking(event.‸", "note"),
        ("on add { if is_full { show(event.‸) } }", "line note"),
        ("on add if event.line.‸", "sku size"),
        ("on charge.done if event.result.‸", "sku size"),
        ("entry { show(lines[0].‸", "sku size"),
        ("always if Size.‸", "SMALL LARGE"),
        ("entry { raise ‸", "add leave filled"),
        ("entry { show(''); send ‸", "add leave"),
        ("entry {\n      ‸\n    }", "show sku page lines if raise send cancel"),
        ("always if event.‸", ""),
        ("state ‸", ""),
        ("state Inner(‸", ""),
        ("# on ‸", ""),
        ("entry { show('on ‸') }", ""),
    ],
)
def test_exactly_what_fits_is_offered(editor, line, expected, ending):
    labels = offered(editor, f"{SHOP}    {line}{ENDINGS[ending]}")
    assert sorted(labels) == sorted(expected.split())


@pytest.mark.parametrize(
    ("line", "present", "absent"),
    [
        ("‸", "on after entry state", "event add"),
        ("on add if ‸", "sku page lines event is_full LIMIT len", "total Paying show"),
        ("always if page > ‸", "page LIMIT", "event"),
        ("on add -> Paying(‸", "total= page Decimal", "total"),
        ("on add -> Paying(total=‸", "page", "total="),
        ("entry { show(‸) }", "text= sku", "show"),
        ("entry { raise add(Line(‸", "sku= size=", "line="),
        ("run charge(\n      ‸\n    )", "amount= page", "charge"),
        ("state Inner(size: ‸", "Size Line Decimal int", "LIMIT page"),
        ("state Inner(sizes: dict[str, ‸", "Size int", "LIMIT"),
        ("state Inner(n: int = ‸", "LIMIT", "page"),
        ("}\n}\n‸", "event action state", "entry"),
        ("}\n}\nguard big = event.‸", "line note result", "page"),
        ("}\n}\ntask fetch(n: int) -> ‸", "Line str", "Paying"),
        ("}\n}\nconst MORE = ‸", "LIMIT", "lines"),
        ("}\n}\ncheck Paying before ‸", "Browsing", "Back"),
    ],
)
def test_the_scope_decides(editor, line, present, absent):
    labels = set(offered(editor, f"{SHOP}    {line}"))
    assert set(present.split()) <= labels
    assert not set(absent.split()) & labels


def test_the_nearest_comes_first_and_replaces_what_was_typed(editor):
    editor.open(f"{SHOP}    on add if '😀' -> Loo‸")
    first = min(editor.ask_here("completion"), key=lambda each: each.sort_text)
    assert first.detail == 'state Looking(sku: str = "")'
    assert first.documentation == "Shows one article."
    assert editor.applied([first.text_edit]).endswith("'😀' -> Looking")
