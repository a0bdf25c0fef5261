"""Which changes a review lets through, held against what really loads."""

import json
from decimal import Decimal
from functools import cache

import pytest

from fsmgen.build.loading import load_text
from fsmgen.runtime import Instance
from fsmgen.runtime.saving import dump_instance, load_instance
from tests.compatibility.reviews import SHOP, changed, next_version, reviewed

REMINDER = '    after 1h { email("reminder") }\n'
EXPIRY = "    after 3d -> Expired\n"
CHARGE = """    run charge(amount)
    defer ship
    on charge.done -> Packing
    on charge.failed -> Unpaid
"""
FLAT_CHARGE = "run charge(1); on charge.done, charge.failed -> Packing"

HARMLESS = {
    "comment": ("state Paused", "# Resting.\nstate Paused"),
    "new state and event": (
        "event pause",
        "event pause; event x; on x -> Z",
        "final state Expired",
        "final state Expired\nstate Z",
    ),
    "guard": ("on pay ->", "on pay if event.amount > 1 ->"),
    "state renamed with as": (
        "Unpaid",
        "Due",
        "state Due",
        'state Due as "Open.Unpaid"',
    ),
    "parent renamed with as": (
        'Open(owner: str = "me")',
        'Live(owner: str = "me") as "Open"',
    ),
    "region renamed with as": ("state Box", 'state Crate as "Open.Packing.Box"'),
    "new parent": (
        "state Paused { on go_on -> Before }",
        'state Off { state Paused as "Paused" { on go_on -> Before } }',
    ),
    "event renamed with as": (
        "ship",
        "send_off",
        "carrier: Carrier)\n\n",
        'carrier: Carrier) as "ship"\n\n',
    ),
    "history renamed with as": (
        "Before",
        "Last",
        "history Last",
        'history Last as "Open.Before"',
    ),
    "member renamed with as": ("UPS", 'POST as "UPS"'),
    "task renamed with as": (
        "task charge",
        "task bill",
        "run charge(amount)",
        "run bill(amount) as charge",
    ),
    "record and enum renamed": ("Line", "Item", "Carrier", "Courier"),
    "new member": ("DHL", "DHL, DPD"),
    "context default": ("total: Decimal", "total: Decimal, tags: list[str] = []"),
    "state default": ("Charging(amount: int)", "Charging(amount: int, tries: int = 0)"),
    "parent default": ('"me")', '"me", rush: bool = False)'),
    "region default": ("copies: int = 1", 'copies: int = 1, ink: str = "black"'),
    "record default": ("quantity: int", 'quantity: int, note: str = ""'),
    "event default": (
        "event ship(carrier: Carrier",
        "event ship(carrier: Carrier, fast: bool = True",
    ),
    "task default": (
        "task charge(amount: int",
        "task charge(amount: int, tip: int = 0",
    ),
    "fields reordered": ("sku: str, quantity: int", "quantity: int, sku: str"),
    "optional": ("total: Decimal", "total: Decimal | None"),
    "delay": ("after 3d", "after 5d"),
    "timer's target": ("after 3d -> Expired", "after 3d -> Paused"),
}

# The change; the text that the finding points at; and a part of its message or hint.
STRANDING = {
    "state renamed": (("Unpaid", "Due"), "Due", '`Due as "Open.Unpaid"`'),
    "state with fields renamed": (
        ("Charging", "Billing"),
        "Billing",
        '`Billing(...) as "Open.Charging"`',
    ),
    "parent renamed": (("Open", "Live"), "Live", 'as "Open"'),
    "region renamed": (("Box", "Crate"), "Crate", 'as "Open.Packing.Box"'),
    "state in a region renamed": (
        ("Full", "Filled"),
        "Filled",
        'as "Open.Packing.Box.Full"',
    ),
    "final state renamed": (("Expired", "Lapsed"), "Lapsed", 'as "Expired"'),
    "state removed": (("; state Full", ""), "Box", "`Open.Packing.Box.Full`"),
    "new parent": (
        (
            "state Paused { on go_on -> Before }",
            "state Off { state Paused { on go_on -> Before } }",
        ),
        "Paused",
        '`Paused as "Paused"`',
    ),
    "new children": (
        ("go_on -> Before }", "go_on -> Before; state A }"),
        "Paused",
        "now has child states",
    ),
    "new region": (
        ("    state Box", "    state Seal\n    state Box"),
        "Seal",
        "lack the region",
    ),
    "region removed": (
        ("    state Label { state Blank(copies: int = 1) }\n", ""),
        "Packing",
        "`Open.Packing.Label`",
    ),
    "moved to another region": (
        (
            "; state Full",
            "",
            "int = 1) }",
            'int = 1); state Full as "Open.Packing.Box.Full" }',
        ),
        "Full",
        "has moved",
    ),
    "context field": (
        ("total: Decimal", "total: Decimal, who: str"),
        "who",
        "give `who` a default",
    ),
    "context field removed": (
        (", total: Decimal", ""),
        "Shop",
        "`total` of the context",
    ),
    "parent's field removed": (('(owner: str = "me")', ""), "Charging", "`owner`"),
    "state field": (
        (
            "Shipped(carrier: Carrier",
            "Shipped(carrier: Carrier, n: int",
            "Shipped(event.carrier",
            "Shipped(event.carrier, 1",
        ),
        "n",
        "a default",
    ),
    "type": (("total: Decimal", "total: int"), "int", "stored as `decimal.Decimal`"),
    "record field": (
        ("quantity: int", "quantity: int, price: int"),
        "price",
        "the record `Line`",
    ),
    "record field's type": (
        ("quantity: int", "quantity: str"),
        "str",
        "stored as `int`",
    ),
    "member renamed": (("UPS", "POST"), "POST", '`POST as "UPS"`'),
    "member removed": (("UPS, ", ""), "Carrier", "`UPS`"),
    "history renamed": (("Before", "Last"), "Last", '`Last as "Open.Before"`'),
    "history removed": (
        ("  deep history Before\n", "", "-> Before", "-> Open"),
        "Open",
        "history `Open.Before`",
    ),
    "history's depth": (("deep history", "history"), "Before", "region"),
    "event renamed": (("ship", "send_off"), "send_off", 'as "ship"'),
    "event made internal": (("event pause", "internal event pause"), "Shop", "`pause`"),
    "event field": (
        ("event pause", "event pause(why: str)"),
        "why",
        "the event `pause`",
    ),
    "action renamed": (("email", "mail"), "mail", "keep its declaration"),
    "action's type": (
        ("text: str", "text: bytes", '"reminder"', "bytes(1)"),
        "bytes",
        "the action `email`",
    ),
    "task renamed": (("charge", "bill"), "bill", "`run bill(...) as charge`"),
    "task moved away": (
        (CHARGE, "", "go_on -> Before }", f"go_on -> Before; {FLAT_CHARGE} }}"),
        "Charging",
        "may be running the task `charge`",
    ),
    "task's result": (("-> str", "-> int"), "int", "`charge.done`"),
    "last timer removed": ((EXPIRY, ""), "Unpaid", "`after 3d`"),
    "first timer removed": ((REMINDER, ""), "Unpaid", "`after 1h`"),
    "timers swapped": (
        (REMINDER + EXPIRY, EXPIRY + REMINDER),
        "after 1h",
        "changed places",
    ),
    "timer put first": (
        (REMINDER, "    after 5m -> Paused\n" + REMINDER),
        "after 1h",
        "add new ones last",
    ),
}


@cache
def snapshots():
    """Instances of version 1, with timers, a task, queued events and histories."""
    shop = load_text(SHOP).module
    unpaid, _ = shop.start(lines=[shop.Line("tea", 2)], total=Decimal("1.50"))
    charging, _ = unpaid.pay(3)
    packing, _ = charging.charge_done("receipt")
    states = [
        unpaid,
        charging,
        packing,
        shop.transition(packing, shop.ShipEvent(shop.Carrier.UPS))[0],
    ]
    states += [shop.transition(each, shop.PauseEvent())[0] for each in states[:3]]
    return [stored(shop, each) for each in states]


def stored(shop, state):
    instance, _ = Instance.start(shop, "a", state, 0)
    instance.post(shop.ShipEvent(shop.Carrier.UPS), 0)
    return dump_instance(instance)


@pytest.mark.parametrize("name", HARMLESS)
def test_a_harmless_change_passes_and_everything_loads(name):
    text = changed(SHOP, *HARMLESS[name])
    assert reviewed(SHOP, text)[0] == []
    shop = load_text(text).module
    for snapshot in snapshots():
        before = json.loads(snapshot)["state"]["state"]["state"]
        assert load_instance(shop, snapshot).state.NAME == before


@pytest.mark.parametrize("name", STRANDING)
def test_a_stranding_change_is_refused_until_an_upgrade_covers_it(name):
    pairs, place, words = STRANDING[name]
    text = changed(SHOP, *pairs)
    findings, _ = reviewed(SHOP, text)
    first, *others = findings
    line = text.splitlines()[first.span.line - 1]
    assert (first.severity, first.code) == ("error", "stranded")
    assert line[first.span.column : first.span.end_column] == place
    assert words in f"{first.message} {first.hint}"
    assert "`version 2` and add `upgrade from 1 with" in first.hint
    assert [
        each.message
        for each in others
        if each.span != first.span and each.severity == "error"
    ] == []

    bumped, _ = reviewed(SHOP, changed(text, "version 1", "version 2"))
    assert first.message in [each.message for each in bumped]
    assert reviewed(SHOP, next_version(text))[0] == []


TYPED = """\
machine M version 1
from typing import Annotated, Literal, Optional
from msgspec import Meta
from decimal import Decimal
from old.place import Money
from new.place import Money as Cash
enum Size { S }
record Node(children: list[Node])
context(value: TYPE)
state A
"""


@pytest.mark.parametrize(
    ("old", "new", "passes"),
    [
        ("int", "float", True),
        ("float", "int", False),
        ("int", "Decimal", False),
        ("int | None", "int", False),
        ("Optional[int]", "None | int", True),
        ("list[int]", "tuple[int | str, ...]", True),
        ("list[int]", "tuple[int]", False),
        ("list[int]", "set[int]", False),
        ("set[int]", "list[int]", True),
        ("tuple[int, str]", "tuple[int, str, str]", False),
        ("dict[str, int]", "dict[str, int | None]", True),
        ("dict[str, int]", "dict[int, int]", False),
        ('Literal["a"]', 'Literal["b", "a"]', True),
        ('Literal["a", "b"]', 'Literal["a"]', False),
        ('Literal["a"]', "str", True),
        ("str", "Size", False),
        ("Size", "str", True),
        ("Node", "Node | None", True),
        ("Node", "Size", False),
        ("Money", "Cash", True),
        ("int", "Annotated[int, Meta(gt=0)]", False),
        ("Annotated[int, Meta(gt=0)]", "Annotated[int, Meta(gt=1)]", False),
        ("Annotated[int, Meta(gt=0)]", "Annotated[int, Meta(gt=0)] | None", True),
        ("Annotated[int, Meta(gt=0)]", "int", True),
    ],
)
def test_a_type_may_only_widen(old, new, passes):
    findings, _ = reviewed(TYPED.replace("TYPE", old), TYPED.replace("TYPE", new))
    assert (findings == []) == passes


def test_a_default_that_covers_stored_instances_has_to_stay():
    added = changed(SHOP, "total: Decimal", "total: Decimal, tip: int = 0")
    later = next_version(added)
    for texts in [added], [added, later]:
        [finding], _ = reviewed(SHOP, *texts, changed(texts[-1], "int = 0", "int"))
        assert "give `tip` a default" in finding.hint
    assert reviewed(added, changed(added, "int = 0", "int"))[0] == []


def test_a_first_context_is_covered_by_its_defaults():
    old = "machine M version 1\nstate A\n"
    new = old + "context(tags: list[str] = [])\n"
    assert reviewed(old, new)[0] == []
    before, after = load_text(old).module, load_text(new).module
    assert after.from_json(before.to_json(before.start())) == after.start()


def test_a_new_timer_says_how_waiting_instances_get_it():
    text = changed(SHOP, EXPIRY, EXPIRY + "    after 9d -> Paused\n")
    [finding], record = reviewed(SHOP, text)
    assert finding.severity == "warning"
    assert "`fsmgen upgrade`" in finding.hint
    assert reviewed(text, record=record)[0] == []
