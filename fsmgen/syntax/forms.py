"""The words that syntax errors use for the parts of the language."""

from __future__ import annotations

_TRANSITION = "[if guard] [-> Target] [{ statements }]"
_STATE = 'a state is `[initial] [final] state Name[(fields)] [as "stored"] [{ ... }]`'
_EVENT = 'an event is `[internal] event name[(field: type, ...)] [as "stored"]`'
_HISTORY = 'a history is `[deep] history Name [as "stored"] [-> Default]`'

# How each item is written, by the word that starts it.
TOP_LEVEL = {
    "machine": "the header is `machine Name [version N]`",
    "from": "an import is `from module import name[ as alias], ...`",
    "const": "a constant is `const NAME[: type] = value`",
    "enum": 'an enum is `enum Name { MEMBER [as "stored"], ... }`',
    "record": "a record is `record Name(field: type [= default], ...)`",
    "context": "the context is `context(field: type [= default], ...)`",
    "event": _EVENT,
    "internal": _EVENT,
    "action": "an action is `action name(parameter: type, ...)`",
    "task": "a task is `task name(parameter: type, ...) -> type`",
    "guard": "a guard is `guard name = condition`",
    "upgrade": "an upgrade is `upgrade from N with function`",
    "check": "a check is `check always condition`, `check never condition`,\n"
    "`check A before B`, `check reachable A` or `check settles`",
}
MEMBERS = {
    "state": _STATE,
    "final": _STATE,
    "initial": "write `initial state Name`, `initial parallel Name` or `initial -> Name`",
    "parallel": 'a parallel state is `parallel Name[(fields)] [as "stored"] { ... }`',
    "on": f"a transition is `on event[, event] {_TRANSITION}`",
    "always": f"an eventless transition is `always {_TRANSITION}`",
    "finished": f"write `finished [State] {_TRANSITION}`",
    "after": f"a timer is `after 30s {_TRANSITION}`",
    "run": "a task is started with `run name(arguments) [as alias]`",
    "defer": "write `defer event[, event]`",
    "entry": "write `entry { statements }`",
    "exit": "write `exit { statements }`",
    "history": _HISTORY,
    "deep": _HISTORY,
}
STATEMENTS = {
    "if": "write `if condition { ... } elif condition { ... } else { ... }`",
    "raise": "write `raise event(arguments)`",
    "send": "write `send event(arguments) [after 2s]`",
    "cancel": "write `cancel event`",
}

# What a block holds, and the words that may start a line in it.
BLOCKS = {
    "items": ("a declaration", TOP_LEVEL | MEMBERS),
    "members": ("a member of a state", MEMBERS),
    "statements": ("a statement", STATEMENTS),
    "enum_members": ("a member of the enum", {}),
}
STATEMENT_KINDS = (
    "a statement is an assignment, an action call, `if`, `raise`, `send` or `cancel`"
)

# What other languages write for our symbols and keywords.
SYMBOLS = {
    "=>": "->",
    "-->": "->",
    "\N{RIGHTWARDS ARROW}": "->",
    "&&": "and",
    "||": "or",
    "!": "not",
    "===": "==",
    "!==": "!=",
    "\N{NOT EQUAL TO}": "!=",
    "\N{LESS-THAN OR EQUAL TO}": "<=",
    "\N{GREATER-THAN OR EQUAL TO}": ">=",
    "\N{MINUS SIGN}": "-",
    "\N{EN DASH}": "-",
}
WORDS = {
    "when": "if",
    "where": "if",
    "to": "->",
    "goto": "->",
    "enter": "entry",
    "onentry": "entry",
    "on_entry": "entry",
    "on_enter": "entry",
    "onexit": "exit",
    "on_exit": "exit",
    "invoke": "run",
    "region": "state",
    "struct": "record",
    "constant": "const",
    "fsm": "machine",
    "statemachine": "machine",
}
UNITS = {
    **dict.fromkeys(("", "sec", "secs", "second", "seconds"), "s"),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), "m"),
    **dict.fromkeys(("hr", "hrs", "hour", "hours"), "h"),
    **dict.fromkeys(("day", "days"), "d"),
    **dict.fromkeys(("msec", "millis", "milliseconds"), "ms"),
    **{unit: unit for unit in ("ms", "s", "m", "h", "d")},
}
CURLY_QUOTES = "\u2018\u2019\u201c\u201d\u201e\u00ab\u00bb`"
