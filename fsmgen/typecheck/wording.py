"""mypy's messages, put in the spec's terms."""

from __future__ import annotations

import re
from typing import NamedTuple


class Wording(NamedTuple):
    message: str
    hint: str


_TEST_FOR_NONE = "rule out None first, in the guard or an `if`: `{text} is not None`"
_EITHER_SIDE = "change the value, or the declared type"
_CONVERT = "convert the value first, or change its declared type"
_SEE_PARAMETERS = "compare the arguments with the function's parameters"
_OTHERWISE = (
    "`mypy --strict` objects to this; mend it, or move it to an imported function"
)
_DELAY = "float | timedelta | datetime"
_ANNOTATE = "give it a type, as in `const NAME: list[str] = []`"

# mypy's message, with `<name>` for each quoted part; then ours, and a hint.
# `{text}` is the spec's text at the place.
_REWORDINGS = [
    (
        r"Item \"None\" of <whole> has no attribute \"__iter__\".*",
        "this may be None, which has no items: its type is `{whole}`",
        _TEST_FOR_NONE,
    ),
    (
        r"Item \"None\" of <whole> has no attribute <name>.*",
        "this value may be None, which has no attribute `{name}`: its type is `{whole}`",
        "rule out None first, in the guard or an `if`, with `is not None`",
    ),
    (
        r"Item <item> of <whole> has no attribute <name>.*",
        "this value may be `{item}`, which has no attribute `{name}`: its type is `{whole}`",
        "tell the cases apart first, with `isinstance`",
    ),
    (
        r"Module <module> has no attribute <name>.*",
        "`{module}` has nothing called `{name}`",
        "check the spelling, and that the module defines it",
    ),
    (
        r"Module <module> does not explicitly export attribute <name>",
        "`{module}` only imports `{name}` from elsewhere",
        "import it from the module that defines it, or add it to `__all__`",
    ),
    (
        r"<owner> has no attribute \"__iter__\".*",
        "`{owner}` has no items to go through",
        "use a list, a tuple, a set, a dict or a string",
    ),
    (
        r"<owner> has no attribute <name>.*",
        "`{owner}` has no attribute `{name}`",
        "check the spelling, and the type of the value before the dot",
    ),
    (
        r"Unsupported operand types for (?P<operator>\S+) \(<left> and <right>\)",
        "`{operator}` does not work between `{left}` and `{right}`",
        "convert one side, so that the two agree",
    ),
    (
        r"Unsupported left operand type for (?P<operator>\S+) \(<left>\)",
        "`{operator}` does not work with `{left}` on its left",
        _CONVERT,
    ),
    (
        r"Unsupported right operand type for in \(<right>\)",
        "`in` cannot look inside `{right}`",
        "use a list, a tuple, a set, a dict or a string",
    ),
    (
        r"Non-overlapping (?:equality|identity) check"
        r" \(left operand type: <left>, right operand type: <right>\)",
        "this compares `{left}` with `{right}`, which are never equal",
        "compare values of one type",
    ),
    (
        r"Non-overlapping container check"
        r" \(element type: <left>, container item type: <right>\)",
        "this looks for `{left}` among items of type `{right}`, and can never find it",
        "compare values of one type",
    ),
    (
        r"(?:List item \d+|Argument \d+ to \<\w+\>) has incompatible type <got>;"
        r" expected <wanted>",
        "this item is `{got}`, but the others here are `{wanted}`",
        _EITHER_SIDE,
    ),
    (
        r"Dict entry \d+ has incompatible type \"int\": <got>;"
        r" expected \"int\": \"Callable\[\[dict\[str, Any\]\], dict\[str, Any\]\]\"",
        "`{text}` cannot serve as an upgrade: it is `{got}`",
        "an upgrade takes the stored data, a `dict[str, Any]`, and returns a new one",
    ),
    (
        r"Dict entry \d+ has incompatible type <key>: <value>;"
        r" expected <wanted_key>: <wanted_value>",
        "this entry maps `{key}` to `{value}`, but should map `{wanted_key}` to `{wanted_value}`",
        _EITHER_SIDE,
    ),
    (
        r"Invalid index type <got> for <owner>; expected type <wanted>",
        "`{owner}` is indexed by `{wanted}`, but this is `{got}`",
        _CONVERT,
    ),
    (
        r"No overload variant of \"__getitem__\" of <owner> matches argument type <got>",
        "`{owner}` cannot be indexed by `{got}`",
        "use a whole number, or a slice",
    ),
    (
        r"No overload variant of \"__\w+__\" of <left> matches argument type <right>",
        "this operator does not work between `{left}` and `{right}`",
        "convert one side, so that the two agree",
    ),
    (
        r"No overload variant of <name>(?: of <owner>)? matches argument types? <got>",
        "`{name}` cannot be called with `{got}`",
        _SEE_PARAMETERS,
    ),
    (
        r"Unsupported operand type for (?:unary )?(?P<operator>\S+) \(<owner>\)",
        "`{operator}` does not work on `{owner}`",
        _CONVERT,
    ),
    (
        r"Value of type variable <_> of <name> cannot be <got>",
        "`{name}` cannot work on values of type `{got}`",
        _CONVERT,
    ),
    (
        r"Value of type <owner> is not indexable",
        "`{owner}` cannot be indexed",
        "only a list, a tuple, a dict or a string can be",
    ),
    (
        r"<owner> not callable",
        "this is `{owner}`, which cannot be called",
        "remove the brackets",
    ),
    (
        r"Function (?:<name> )?could always be true in boolean context",
        "`{text}` is a function, and so is always true",
        "call it, with brackets",
    ),
    (
        r"<name>(?: of <owner>)? does not return a value.*",
        "`{name}` returns nothing, so it cannot serve as a value",
        "if it is a side effect, declare it as an `action`",
    ),
    (r"Need type annotation for .*", "the type of this cannot be inferred", _ANNOTATE),
    (
        r"Missing type (?:parameters|arguments) for generic type <name>",
        "`{name}` needs the types of its contents",
        "add them in brackets, as in `list[str]` or `dict[str, int]`",
    ),
    (
        r"(?:Function|Variable|Module) <name> is not valid as a type",
        "`{text}` is not a type",
        "use a class, or a type alias",
    ),
    (
        r"Call to untyped function (?:<name>|\(unknown\)) in typed context",
        "this calls a function that has no type annotations, so it is not checked",
        "annotate the function's parameters and result",
    ),
    (
        r"Cannot find implementation or library stub for module named <module>",
        "there is no module `{module}`",
        "a spec can import from the project's root, from src/ and from installed packages",
    ),
    (
        r"(?:Skipping analyzing|Library stubs not installed for) <module>.*",
        "`{module}` has no types, so its uses are not checked",
        "install its stubs, or wrap it in a typed function of your own",
    ),
]

_MISMATCHES = [
    r"Argument .* has incompatible type <got>; expected <wanted>",
    r"Incompatible .*\(expression has type <got>, .* has type <wanted>\)",
    r"Incompatible default .*\(default has type <got>, \w+ has type <wanted>\)",
    r"Incompatible return value type \(got <got>, expected <wanted>\)",
]

# What to write for a value of the first type, where the second is needed.
_CONVERSIONS = {
    ("float", "int"): "use `round(...)` or `int(...)`; `//` divides to an `int`",
    ("float", "Decimal"): 'write an exact amount as `Decimal("1.5")`',
    ("int", "Decimal"): "convert it: `Decimal({text})`",
    ("str", "int"): "convert it: `int({text})`",
    ("str", "float"): "convert it: `float({text})`",
    ("Decimal", "float"): "convert it: `float({text})`",
    **{
        (each, "str"): "convert it: `str({text})`"
        for each in ("int", "float", "Decimal", "UUID")
    },
}

# Stops at a string's opening quote, so that `Literal['a.b']` is left alone.
_MODULE_PREFIX = re.compile(
    r"('[^']*')|\b(?:[a-z_]\w*\.)+(?=\w)|(?<=\])\?|\[Never(?:, Never)?\]"
)


def mismatch(message: str) -> tuple[str, str] | None:
    """The type found and the type wanted, if that is what `message` is about."""
    for pattern in () if " to <" in message else _MISMATCHES:
        if match := _match(pattern, message):
            got, wanted = plain(match["got"]), plain(match["wanted"])
            # Only their modules tell two classes of one name apart.
            return (match["got"], match["wanted"]) if got == wanted else (got, wanted)
    return None


def reword_mismatch(got: str, wanted: str, needer: str | None, text: str) -> Wording:
    """`needer` is the field or the parameter that the value goes to."""
    message = f"`{wanted}` is needed here, but this is `{got}`"
    if needer:
        message = f"{needer} needs `{wanted}`, but this is `{got}`"
    hint = _CONVERSIONS.get((got, wanted), _EITHER_SIDE)
    if wanted == _DELAY:
        message = f"a delay cannot be `{got}`"
        hint = "give seconds, a `timedelta` or an aware `datetime`"
    elif got == "None":
        hint = f"to allow None, declare the type as `{wanted} | None`"
    if "None" in got.split(" | ")[1:] and "None" not in wanted.split(" | "):
        hint = _TEST_FOR_NONE
    return Wording(message, _about(hint, text))


def _about(hint: str, text: str) -> str:
    """Only a name reads well inside a hint."""
    is_name = all(part.isidentifier() for part in text.split("."))
    return hint.replace("{text}", text if is_name else "...")


def reword(message: str, text: str) -> Wording:
    for pattern, ours, hint in _REWORDINGS:
        if match := _match(pattern, message):
            parts = {
                name: part if name == "module" else plain(part).replace('", "', "`, `")
                for name, part in match.groupdict("").items()
            }
            return Wording(ours.format(text=text, **parts), _about(hint, text))
    message = _requote(message.split("; did you mean")[0])
    if message[1:2].islower():
        message = message[0].lower() + message[1:]
    return Wording(message, _SEE_PARAMETERS if "argument" in message else _OTHERWISE)


def suggestion(message: str) -> str | None:
    """The name that mypy proposes in place of a misspelt one."""
    match = re.search(r'(?:maybe|did you mean) "(\w+)"', message)
    return match[1] if match and not match[1].startswith("_") else None


def plain(name: str) -> str:
    """A type without the modules of its classes."""
    return _MODULE_PREFIX.sub(lambda match: match[1] or "", name)


def _match(pattern: str, message: str) -> re.Match[str] | None:
    groups = re.sub(r"(?<![P\\])<(\w+)>", r'"(?P<\1>.+?)"', pattern)
    return re.fullmatch(groups, message)


def _requote(message: str) -> str:
    return re.sub(r'"([^"]+)"', lambda match: f"`{plain(match[1])}`", message)
