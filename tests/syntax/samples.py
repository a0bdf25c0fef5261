"""A spec that uses the whole language, and ways to vary and compare specs."""

import ast
import dataclasses

from fsmgen.diagnostics import Report
from fsmgen.syntax import parse
from fsmgen.syntax.parser import read

EVERYTHING = '''\
# Ships an order.
#
# It has two paragraphs.
machine Shipping version 2

from decimal import Decimal
from math import floor as round_down, sqrt
from copy import copy

const LIMIT: int = 3
const RATES = {"near": 1.5, "far": -2e3, **{"moon": 0x10}}
const NOTICE = """Dear customer,
  it's "late".
"""

enum Carrier { UPS as "ups", DHL }
enum Size {
  # Fits a letterbox.
  SMALL
  LARGE
}

record Line(sku: str, quantity: int = 1)

context(
  # How often it was tried.
  attempts: int = 0,
  lines: tuple[Line, ...] = (),
  note: str | None = None,  # Free text.
)

event pack(line: Line) as "order.pack"
event drop
event resume
internal event packed
action notify(text: str, urgent: bool = False)
task book(carrier: Carrier) -> Decimal

guard may_retry = attempts < LIMIT and not (note is None or "stop" in note)
guard is_bulky = (
  len(lines[1:]) > round_down(sqrt(LIMIT) ** -2)
  and lines[0].quantity * 2 - attempts // 3 >= LIMIT
  or (attempts,) == (1,)
)

upgrade from 1 with copy
check always attempts <= LIMIT
check Packing before Booking
check reachable Dropped
check settles

on drop -> Dropped

initial state Open {
  initial -> Packing { attempts = 0 }
  deep history Last as "last" -> Packing

  # Lines are added here.
  state Packing {
    on pack if event.line.quantity > 0 { lines = (*lines, event.line); raise packed }
    on packed if is_bulky -> Booking(carrier=Carrier.UPS if lines else Carrier.DHL)
    after 1.5h -> Paused
  }

  state Booking(carrier: Carrier) {
    entry { attempts += 1 }
    exit {
      if attempts == 1 {
        notify(f"{carrier!r:>{LIMIT}} at {RATES['near']}", urgent=True)
      } elif may_retry {
        send resume after (attempts * 2)
      } else {
        cancel resume
      }
    }
    run book(carrier) as booking
    defer pack, resume
    on booking.done, booking.failed -> Moving.Van.Out, Papers.Signed
  }

  finished Moving -> local Packing
}

state Paused {
  on resume -> Last
}

parallel Moving {
  state Van {
    state Out {
      always if note is not None -> Back
    }

    final state Back
  }

  state Papers {
    final state Signed
  }
}

final state Dropped as "dropped"
'''


def parsed(text):
    report = Report("spec.fsm")
    spec = parse(text, report)
    assert spec is not None, (report.diagnostics, text)
    return spec


def errors(text):
    report = Report("spec.fsm")
    assert parse(text, report) is None
    return report.diagnostics


def meaning(node):
    """A tree as plain data, without its positions."""
    if isinstance(node, ast.AST):
        return ast.dump(node)
    if isinstance(node, list):
        return [meaning(each) for each in node]
    if not dataclasses.is_dataclass(node):
        return node
    skipped = {"span", "text"} if hasattr(node, "header") else {"span"}
    return type(node).__name__, {
        field.name: meaning(getattr(node, field.name))
        for field in dataclasses.fields(node)
        if field.name not in skipped
    }


def scrambled(text, random, *, comments):
    """The same tokens with other spacing, line breaks and separators."""
    reading = read(text, Report("spec.fsm"))
    tokens = [token for token in reading.tokens if token.type != "CONTINUATION"]
    pieces, inside = [], [True]
    for number, token in enumerate(tokens):

        def line_break(number=number):
            plain = ["\n", "\n", "\n\n\n", " \n\t"]
            noisy = [f" #t{number}\n", f"\n# a{number}\n", f"\n#b{number}\n\n# c\n"]
            return random.choice(plain + noisy * comments)

        previous = tokens[number - 1]
        if token.text == "\n":
            pieces.append(random.choice([line_break(), line_break(), ";", "\n;"]))
            continue
        continues = token.block or token.text == "->" or previous.text == ","
        if token.text in ("else", "elif") and previous.text == "}":
            continues = True
        if token.doc and not comments:
            pieces += [f"\n# {line}" for line in token.doc.split("\n")] + ["\n"]
        elif (continues or not inside[-1]) and random.random() < 0.15:
            pieces.append(line_break())
        pieces += [token.text, random.choice([" ", " ", "  ", "\t"])]
        if token.text in "([{":
            inside.append(bool(token.block))
        elif token.text in ")]}":
            inside.pop()
    return "".join(pieces)
