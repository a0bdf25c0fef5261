"""Explains a token that the grammar does not allow, in the words of the language.

Each function below knows one kind of slip. The first that recognises it speaks.
"""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass

from fsmgen.diagnostics import closest
from fsmgen.syntax import forms
from fsmgen.syntax.brackets import unclosed
from fsmgen.syntax.faults import Fault
from fsmgen.syntax.limits import USE_A_FUNCTION
from fsmgen.syntax.tokens import CLOSERS, Token, cover, span_within

_UNITS_HINT = "the units are `ms`, `s`, `m`, `h` and `d`; or write `after (expression)`"
_DECLARE_A_FIELD = "give the state or the context a field for it"
_AMOUNT = re.compile(r"([0-9._]+)(.*)")
# Any expression may go on with these, so listing them helps nobody.
_WORTH_LISTING = ("NAME", "STRING", "NUMBER", ":", "=", "(", ",", ")", "]", "->", "{")
_KINDS = {"NAME": "a name", "STRING": "a string", "NUMBER": "a number"}


@dataclass
class Situation:
    token: Token
    following: Token
    # What was read of the current item, and the brackets of it that are open.
    item: list[Token]
    brackets: list[Token]
    # The spellings of the keywords and symbols that could come, and other tokens' types.
    expected: set[str]
    block: str
    after_value: bool

    @property
    def previous(self) -> str:
        return self.item[-1].text if self.item else ""

    @property
    def opening_word(self) -> str:
        """The keyword that says what the item is."""
        words = [token.text for token in self.item[:2] if token.type != "NAME"]
        if words in (
            ["initial", "state"],
            ["initial", "final"],
            ["initial", "parallel"],
        ):
            return words[1]
        return words[0] if self.item and self.item[0].type != "NAME" else ""

    @property
    def form(self) -> str:
        """How the item is written, or failing that, what the block may hold."""
        if self.block == "enum_members":
            return forms.TOP_LEVEL["enum"]
        what, starts = forms.BLOCKS[self.block]
        if self.opening_word in starts:
            return starts[self.opening_word]
        if self.block == "statements":
            return forms.STATEMENT_KINDS
        listed = [each for each in starts if each not in ("internal", "deep", "final")]
        return f"{what} starts with {_either(listed)}"

    def fault(self, message: str, hint: str) -> Fault:
        return Fault(self.token.span, message, hint)

    def replace(self, message: str, right: str) -> Fault:
        hint = f"did you mean `{right}`?"
        return Fault(self.token.span, message, hint, replacement=right)


def explain(at: Situation) -> Fault:
    for recognise in (
        _foreign_notation,
        _stray_character,
        _bad_bracket,
        _left_out_of_python,
        _bad_delay,
        _bad_start,
        _bad_statement,
        _bad_transition,
        _bad_declaration,
        _bad_expression,
        _misspelt_keyword,
    ):
        if fault := recognise(at):
            return fault
    return at.fault(f"expected {_wanted(at)}, found {_shown(at.token)}", at.form)


def _foreign_notation(at: Situation) -> Fault | None:
    text = at.token.text
    if right := forms.SYMBOLS.get(text):
        fault = at.replace(f"`{text}` is not an operator in a spec", right)
        if right == "not":
            fault.replacement = "not "
        return fault
    if text == "/*" or (text == "//" and not at.after_value):
        return at.fault("a comment starts with `#`", "put `#` before each of its lines")
    if text == "?":
        return at.fault(
            "`?` is not an operator in a spec",
            "a choice is `a if condition else b`, and an optional type is `int | None`",
        )
    if text == "\\":
        return at.fault(
            "a backslash does not continue a line", "put the expression in brackets"
        )
    return None


def _stray_character(at: Situation) -> Fault | None:
    token = at.token
    if token.type == "OPEN_STRING":
        start = len(token.text) - len(token.text.lstrip("rRbBfFuU"))
        return Fault(
            span_within(token, start, start + 1),
            "this string is never closed",
            "end it with the same quote; only triple quotes hold several lines",
        )
    if token.type != "UNKNOWN":
        return None
    index, character = next(
        (index, each)
        for index, each in enumerate(token.text)
        if not ("a" + each if index else each).isidentifier()
    )
    span = span_within(token, index, index + 1)
    if character in forms.CURLY_QUOTES:
        message = f"a string cannot be quoted with {character}"
        return Fault(span, message, 'use straight quotes: "text"')
    name = unicodedata.name(character, "unnamed").lower()
    shown = f"`{character}`" if character.isprintable() else "this character"
    if not (character.isascii() and character.isprintable()):
        shown += f" (U+{ord(character):04X}, {name})"
    return Fault(span, f"{shown} can appear only in a string or a comment", "remove it")


def _bad_bracket(at: Situation) -> Fault | None:
    text = at.token.text
    opener = at.brackets[-1] if at.brackets else None
    if opener and not opener.partner and text in ("\n", ";", "->", "{", *CLOSERS):
        return unclosed(opener, at.token)
    if text in CLOSERS and not at.token.partner:
        return at.fault(f"this `{text}` closes nothing", "remove it")
    return None


def _left_out_of_python(at: Situation) -> Fault | None:
    token = at.token
    what = None
    if at.after_value and at.previous in ("lambda", "await", "yield"):
        token, what = at.item[-1], f"`{at.previous}`"
    elif at.brackets and token.text in ("for", "async") and at.after_value:
        what = "a comprehension"
    elif (token.text, at.following.text) == (":", "=") and at.after_value:
        what = "`:=`"
    elif token.text in ("*", "**") and at.previous in "(," and "NUMBER" in at.expected:
        if at.brackets and at.brackets[-1].text == "(":
            what = f"`{token.text}` in a call"
    if what is None:
        return None
    return Fault(token.span, f"{what} is not allowed in a spec", USE_A_FUNCTION)


def _bad_delay(at: Situation) -> Fault | None:
    token = at.token
    if "DURATION" not in at.expected:
        if token.type == "DURATION" and "NUMBER" in at.expected:
            return at.fault(
                f"`{token.text}` can stand only directly behind `after`",
                "in an expression, write a number of seconds or a `timedelta`",
            )
        return None
    if token.type == "NAME":
        hint = f"write `after ({token.text})`"
        return at.fault("a delay that is computed goes in brackets", hint)
    amount = _AMOUNT.fullmatch(token.text) if token.type == "NUMBER" else None
    if not amount:
        return at.fault(f"expected a delay, found {_shown(token)}", _UNITS_HINT)
    span, unit = token.span, amount[2].lower()
    message = f"`{token.text}` is not a delay" if unit else "this delay has no unit"
    if not unit and at.following.text in forms.UNITS:
        span, unit = cover(token, at.following), at.following.text
        message = "a delay is a number with its unit directly behind it"
    if unit not in forms.UNITS:
        return Fault(span, message, _UNITS_HINT)
    right = amount[1] + forms.UNITS[unit]
    hint = f"did you mean `{right}`? {_UNITS_HINT.capitalize()}"
    return Fault(span, message, hint, replacement=right)


def _bad_start(at: Situation) -> Fault | None:
    if at.item or at.block == "statements":
        return None
    word, following = at.token.text, at.following.text
    what, starts = forms.BLOCKS[at.block]
    if at.block == "members" and word in forms.TOP_LEVEL and following != "=":
        return at.fault(
            f"`{word}` belongs at the top level", "move it out of the state"
        )
    if word == "import":
        return at.fault("a whole module cannot be imported", forms.TOP_LEVEL["from"])
    message = f"expected {what}, found {_shown(at.token)}"
    if starts and at.token.type == "NAME":
        if following == "->":
            return at.fault(
                message, f"a transition starts with `on`: `on {word} -> ...`"
            )
        if word == "if":
            return at.fault(
                "a line cannot start with `if` here",
                "keep a guard on the line of its `on`; a statement goes in braces",
            )
        if right := _meant(word, set(starts), at.following):
            return at.replace(message, right)
        if following.endswith("=") or following == "(" or word in forms.STATEMENTS:
            return at.fault(
                "a statement cannot stand here",
                "put it in `entry { ... }` or in a transition's braces"
                + ("; a constant is `const NAME = value`" * (following == "=")),
            )
    return at.fault(message, at.form)


def _bad_statement(at: Situation) -> Fault | None:
    if at.block != "statements":
        return None
    text = at.token.text
    if at.previous == "else" and text == "if":
        span = cover(at.item[-1], at.token)
        message = "`else if` is written `elif`"
        return Fault(span, message, "did you mean `elif`?", replacement="elif")
    if [token.text for token in at.item[-2:]] in (["+", "+"], ["-", "-"]):
        sign = at.previous
        message = f"`{sign * 2}` is not an operator in a spec"
        return Fault(cover(*at.item[-2:]), message, f"write `{sign}= 1`")
    if text == "->" and not at.brackets:
        return at.fault(
            "a target cannot stand among statements",
            "it goes before the braces: `on event -> Target { statements }`",
        )
    if len(at.item) != 1 or at.item[0].type != "NAME" or text in (":", ","):
        return None
    word = at.item[0]
    message = f"a statement cannot start with `{word.text}`"
    if word.text in ("else", "elif"):
        return Fault(
            word.span, f"this `{word.text}` follows no `if`", forms.STATEMENTS["if"]
        )
    if word.text in forms.BLOCKS["items"][1]:
        return Fault(word.span, message, "move it out of these braces")
    if word.text in ("let", "var"):
        return Fault(
            word.span, "a statement cannot declare a variable", _DECLARE_A_FIELD
        )
    if word.text in ("for", "while"):
        return Fault(word.span, "a spec has no loops", USE_A_FUNCTION)
    if right := closest(word.text, forms.STATEMENTS):
        return Fault(word.span, message, f"did you mean `{right}`?", replacement=right)
    return Fault(word.span, message, forms.STATEMENT_KINDS)


def _bad_transition(at: Situation) -> Fault | None:
    if at.opening_word not in ("on", "always", "after", "finished") or at.brackets:
        return None
    text = at.token.text
    has_target = any(token.text == "->" for token in at.item)
    if has_target and text == "if":
        return at.fault("the guard goes before the target", at.form)
    if "if" in at.expected and not at.after_value:
        if text == "(" and at.opening_word == "on":
            return at.fault(
                "a transition does not list its event's fields",
                "read them as `event.name`",
            )
        if text == "[":
            return at.fault("a guard starts with `if`", at.form)
    if "->" in at.expected and at.token.type == "NAME" and text[0].isupper():
        hint = f"did you mean `-> {text}`?"
        message = "expected `->` before the target"
        return Fault(at.token.span, message, hint, replacement=f"-> {text}")
    return None


def _bad_declaration(at: Situation) -> Fault | None:
    token, text = at.token, at.token.text
    if at.block == "enum_members" and text == "=":
        return at.fault(
            "a member's value is written with `as`", forms.TOP_LEVEL["enum"]
        )
    if (
        text == ":"
        and "{" in at.expected
        and not at.brackets
        and "=" not in at.expected
    ):
        return at.fault("a block goes in braces, not behind a colon", at.form)
    if at.expected == {":"} and at.brackets and at.brackets[-1].text == "(":
        name = at.item[-1]
        message = f"the field `{name.text}` needs a type"
        return Fault(name.span, message, f"write `{name.text}: str`, for example")
    if at.opening_word == "task" and text == "\n" and "->" in at.expected:
        return at.fault(
            "a task needs the type of its result", "write `-> None` if it has none"
        )
    if at.opening_word == "from" and text in ("*", ".") and "NAME" in at.expected:
        return at.fault("an import names its module and each name in full", at.form)
    spelt_oddly = text in "-." and "as" in at.expected and at.following.type == "NAME"
    is_quoted = token.type == "STRING" and "NAME" in at.expected
    if (spelt_oddly and not at.brackets) or is_quoted:
        return at.fault(
            "a name is made of letters, digits and `_`, with no quotes",
            'a state or an event may have any stored name: `state LogIn as "log-in"`',
        )
    if at.previous == "final" and text in ("initial", "parallel"):
        if text == "parallel":
            return at.fault(
                "a parallel state cannot be final",
                "give each of its regions a final state",
            )
        span = cover(at.item[-1], token)
        return Fault(
            span,
            "`initial` goes before `final`",
            "swap the two",
            replacement="initial final",
        )
    return None


def _bad_expression(at: Situation) -> Fault | None:
    text = at.token.text
    if not at.after_value:
        return None
    if text == "=" and (at.opening_word or at.brackets):
        return at.replace("`=` assigns, and does not compare", "==")
    if text == ":" and at.block == "statements" and not at.brackets:
        return at.fault("a statement cannot declare a variable", _DECLARE_A_FIELD)
    if text == "," and not at.brackets:
        return at.fault("a tuple needs its brackets", "write `(a, b)`")
    if "else" in at.expected and at.token.type != "NAME":
        return at.fault(
            f"expected `else`, found {_shown(at.token)}",
            "a choice is `a if condition else b`",
        )
    return None


def _misspelt_keyword(at: Situation) -> Fault | None:
    if at.token.type != "NAME":
        return None
    right = _meant(at.token.text, at.expected, at.following)
    if right is None:
        return None
    return at.replace(f"expected {_wanted(at)}, found {_shown(at.token)}", right)


def _meant(word: str, expected: set[str], following: Token) -> str | None:
    """The keyword that was most likely meant."""
    if following.text.endswith("="):
        return None
    if forms.WORDS.get(word.lower()) in expected:
        return forms.WORDS[word.lower()]
    keywords = sorted(each for each in expected if each.islower())
    right = closest(word[:50], keywords)
    return right if right and abs(len(right) - len(word)) < 3 else None


def _wanted(at: Situation) -> str:
    expected = at.expected
    if "NUMBER" in expected and "NAME" in expected:
        if not at.item:
            return "a statement"
        annotates = at.previous == ":" and at.opening_word in forms.BLOCKS["items"][1]
        if at.previous == "->" or (annotates and at.brackets[-1:] == at.brackets[:1]):
            return "a type"
        return "a value"
    if at.previous in ("->", "local") and "NAME" in expected:
        return "the name of a state"
    if at.previous in ("on", "defer", "raise") and "NAME" in expected:
        return "the name of an event"
    listed = [each for each in _WORTH_LISTING if each in expected]
    if at.after_value:
        listed = [each for each in listed if each not in ("(", "STRING")]
    else:
        listed += sorted(each for each in expected if each.islower())
    if "NEWLINE" in expected:
        listed.append("NEWLINE")
    elif "}" in expected:
        listed.append("}")
    return _either(listed) or "an operator"


def _either(words: list[str]) -> str:
    kinds = _KINDS | {"NEWLINE": "the end of the line"}
    names = [kinds.get(word, f"`{word}`") for word in words]
    return " or ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _shown(token: Token) -> str:
    if token.text == "\n":
        return "the end of the line"
    return "a string" if token.type == "STRING" else f"`{token.text[:40]}`"
