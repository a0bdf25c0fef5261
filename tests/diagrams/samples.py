"""Specs that are hard to draw."""

from functools import cache

from fsmgen.compiler import analyse

AWKWARD = """\
machine Awkward

context(count: int = 0)

event a
event b
event c
event d
event ping
event reset

action note(text: str)

on ping { note("pong") }
on reset -> Outer

state Outer {
  entry { note("outer in") }
  on a -> Outer
  on b -> Inner.Deep
  on c -> local First
  history Back -> First
  state First {
    on a if count > 1 -> First { count = 0 }
    on a if count > 0 -> First { count += 2 }
    on a -> First { count += 1 }
    on d -> Outer
    after 2s -> Inner
  }
  state Inner {
    on d -> Both
    state Deep {
      on c -> Back
    }
  }
}

parallel Both {
  exit { note("both out") }
  on a -> Left.Busy, Right.Busy
  on d -> Café
  history Again
  state Left {
    state Idle { on b -> Right.Busy }
    state Busy { on c -> Left }
  }
  state Right {
    state Idle { on c -> Left.Busy, Right.Busy }
    state Busy { on b -> Both }
  }
  state Bare { on c { count += 1 } }
}

state Café {
  on a -> Again
  on b -> note
}

final state note
"""

DEEP_START = """\
machine DeepStart
event go
state Outer {
  initial -> Second
  state Left { state First { on go -> Second }; state Second { on go -> First } }
  state Right { on go -> Left; state Third { on go -> Fourth }; state Fourth }
}
"""

_RESERVED = """
as class class_def click default end hide href note scale state_diagram style
acc_title acc_descr direction lr tbd top root constructor 日本
""".split()
# States called after Mermaid's own words, each at both ends of an arrow.
RESERVED = "machine Top\nevent direction\n" + "".join(
    f"state {name} {{ on direction -> {_RESERVED[n - 1]} }}\n"
    for n, name in enumerate(_RESERVED)
)

# Each means something to Mermaid, Markdown, HTML or Graphviz.
HOSTILE_TEXTS = [
    "<script>alert(1)</script>",
    "<img src=x onerror=alert(1)>",
    "<b>bold</b><br/>&amp; &#60;",
    'a "quote" --> s_A : b; c',
    "%% comment %%{init: {}}%%",
    "**strong** _em_ `code` ~~gone~~",
    "__init__ snake_case",
    "[link](page) ![image](file)",
    "www.example.org a@example.org",
    "<<fork>> [[fork]] [[choice]]",
    "direction LR",
    "style x:#f00; classDef y:#0f0;",
    "#35; #quot;",
    "$$x^2$$ fa:fa-car",
    "} state X { ::: -- [*]",
    r"\\N \\G \\l \n \\",
    # Long words make the others start a line.
    *(f"{'w' * 40} {mark} {'w' * 40} x" for mark in ("-", "+", "12.", "3)", "===")),
    "]]> 日本語 😀",
]
HOSTILE = "machine Graph\naction say(text: str)\n" + "".join(f"""
event go{n}
state S{n} {{
  entry {{ say('{text}') }}
  on go{n} -> S{(n + 1) % len(HOSTILE_TEXTS)} {{ say('{text}') }}
}}
""" for n, text in enumerate(HOSTILE_TEXTS))


@cache
def machine_of(text):
    analysis = analyse(text, "spec.fsm")
    assert not analysis.failed, analysis.diagnostics
    return analysis.machine
