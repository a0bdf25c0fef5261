"""Awkward names, and a spec for each position in which a name can stand.

A line with `@` is repeated for each name, with `$` as its index and `@>` as the next name.
Every spec has all the features in BASE, so that the module has all its own names too.
"""

import re
from typing import NamedTuple

from fsmgen.compiler import analyse

# Apart, so that `State` is judged for itself, and not as the twin of `state`.
GROUPS = {
    "lower": """
        import class lambda not if async await match case type self cls _ _hidden __init__
        trailing_ run on state event context done exit send after always local initial
        final start transition active name value values result error message delay effect
        effects actions step moved history data fields field cache replace cast overload
        handle count mro str int list tuple object isinstance len print deque datetime
        assert_never isfinite annotations x1 x_1 is_base_busy new_total état 状態 µs ﬁle file
        """.split(),
    "upper": """
        None True State Event Effect Context Actions StateName NAME KIND Exception
        ValueError TypeError RuntimeError Any Literal ClassVar Final Never Struct Raw
        Decoder TypeVar Generic Protocol Callable Decimal PurePath StartTimer SYN_SENT
        SynSent HTTPError AnyBaseLeft BaseLeftT GoEvent NoteEffect
        """.split(),
}

BASE = """machine Awkward version 1
from tests.language.support import Address
context(total: int = 0, address: Address | None = None)
event base_go(amount: int)
action base_log(amount: int)
task base_work(amount: int) -> int
parallel Base(seen: list[int] = [0]) {
  deep history BaseLast
  on base_go if total == -1 -> BaseLast
  finished -> BaseEnd
  state BaseLeft {
    state BaseBusy {
      run base_work(total)
      on base_work.done, base_work.failed -> BaseOver
      defer base_go
    }
    final state BaseOver
  }
  state BaseRight { after (total) { base_log(1); send base_go(1); cancel base_go } }
}
final state BaseEnd
event go(amount: int)
action note(amount: int)
on go if total == -1 -> Base
"""

STEP = "total += event.amount; note(total)"

POSITIONS = {
    "state": f"""
        initial state Ring {{
          state @(amount: int = $) {{ on go -> @>(amount) {{ {STEP} }} }}
        }}""",
    "top-level state": f"""
        initial state First {{ on go -> Last }}
        state Last {{
          on go if total % $$ == $ -> @ {{ {STEP} }}
        }}
        state @ {{ on go -> Last }}""",
    "state in a region": f"""
        initial parallel Both {{ state Other; state Ring {{
          state @ {{ on go -> @> {{ {STEP} }} }}
        }} }}""",
    "region": """
        initial parallel All { on go { total += 1 }
          state @ { state Inside$(amount: int = $) }
        }""",
    "history": """
        initial state Outer { on go -> Outer { total += 1 }; state Inner {
          on go if total == $ -> @ { total += 1 }
        }
          history @
        }""",
    "event": f"""
        event @(amount: int)
        initial state Main {{
          on @ if event.amount > $ {{ {STEP} }}
        }}""",
    "internal event": f"""
        internal event @(amount: int)
        initial state Main {{
          on @ {{ {STEP} }}
          on go {{
            raise @($)
          }}
        }}""",
    "action": """
        action @(amount: int)
        initial state Main { on go {
          @($)
        } }""",
    "task": """
        task @(amount: int) -> int
        initial state Main { on go -> Main
          run @($) as job$; on job$.done, job$.failed { total += $ }
        }""",
    "run alias": """
        initial state Main { on go -> Main
          run base_work($) as @; on @.done, @.failed { total += $ }
        }""",
    "guard": f"""
        guard @ = total > $
        initial state Main {{ on go {{ {STEP}
          if @ {{ note($) }}
        }} }}""",
    "constant": f"""
        const @ = $
        initial state Main {{ on go {{ {STEP}
          note(@)
        }} }}""",
    "import": f"""
        from math import floor as @
        initial state Main {{ on go {{ {STEP}
          note(@($.5))
        }} }}""",
    "enum": """
        enum @ { ONE, TWO }
        initial state Main(
          kind$: @ = @.ONE,
        ) { on go {
          kind$ = @.TWO
        } }""",
    "enum member": """
        enum Kind {
          @
        }
        action pick(kind: Kind)
        initial state Main { on go {
          pick(Kind.@)
        } }""",
    "record": """
        record @(amount: int)
        initial state Main(
          item$: @ = @($),
        ) { on go {
          item$ = @(item$.amount + 1)
        } }""",
    "record field": """
        record Item(
          @: int = $,
        )
        initial state Main(item: Item = Item()) { on go {
          item = Item(@=item.@ + event.amount); note(item.@)
        } }""",
    "context field": f"""
        context(
          @: int = $,
        )
        initial state Main {{ after (total) -> Main; on go {{ {STEP}
          @ += event.amount; note(@)
        }} }}""",
    "state field": f"""
        initial state Outer {{ history Last; state Main(
          @: int = $,
        ) {{ on go -> Last {{ {STEP}
          @ += event.amount; note(@)
        }} }} }}""",
    "field in a region": f"""
        initial parallel Both {{ state Other; state Main(
          @: int = $,
        ) {{ on go {{ {STEP}
          @ += event.amount; note(@)
        }} }} }}""",
    "event field": """
        event big(
          @: int,
        )
        initial state Main { on big {
          total += event.@; note(total)
        } }""",
    "parameter": """
        action big(
          @: int,
        )
        task long(
          @: int = $,
        ) -> int
        initial state Main { run long(); on long.done, long.failed {}; on go -> Main { big(
          @=$,
        ) } }""",
}


class Spec(NamedTuple):
    text: str
    # The name on each line, by line number.
    names: dict[int, str]


def spec_for(position, names):
    lines, owners = BASE.splitlines(), {}
    for line in POSITIONS[position].splitlines():
        if "@" not in line:
            lines.append(line)
        for index, name in enumerate(names if "@" in line else ()):
            following = names[(index + 1) % len(names)]
            values = {"@": name, "@>": following, "$": index, "$$": len(names)}
            lines.append(re.sub(r"@>?|\$\$?", lambda m, v=values: str(v[m[0]]), line))
            owners[len(lines)] = name
    return Spec("\n".join(lines), owners)


def sift(position, names):
    """The names that the compiler accepts together, and its error for each of the rest."""
    refused = {}
    while True:
        accepted = [each for each in names if each not in refused]
        spec = spec_for(position, accepted)
        found = analyse(spec.text, "spec.fsm").diagnostics
        errors = [each for each in found if each.severity == "error"]
        if not errors:
            return accepted, refused
        blamed = {}
        # A declaration may stand below a use that it spoils, as `None = 1` does.
        for error in sorted(errors, key=lambda each: each.code != "name-clash"):
            # A clash with a name of BASE may be reported at either of the two.
            spans = [error.span, *(note.span for note in error.notes)]
            for line in [each.line for each in spans if each.line in spec.names][:1]:
                blamed.setdefault(spec.names[line], error)
        assert blamed, errors
        refused |= blamed
