"""Seeded slips of the hand, of the kinds that people make in a spec."""

import re

_TOKEN = re.compile(r'"[^"\n]*"|\w+|->|\S')
_KEYWORDS = re.compile(
    "on|if|else|state|event|action|task|entry|exit|machine|context|as|from|import"
)
_PREFIXES = ["final ", "initial ", "internal ", "deep ", "# "]
_STRAYS = "{ } ( ) , . = -> local None 0 event 1.5 [] not".split() + ['"x"', "\n"]


def damaged(text, chance):
    """About half of the results still parse, so that they reach the later stages."""
    for _ in range(chance.choice([1, 1, 2, 3])):
        text = chance.choice([_swap_name, _swap_name, _edit_line, _edit_token])(
            text, chance
        )
    return text


def _swap_name(text, chance):
    names = [
        each
        for each in _TOKEN.finditer(text)
        if each[0].isidentifier() and not _KEYWORDS.fullmatch(each[0])
    ]
    old = chance.choice(names)
    alike = [each[0] for each in names if each[0][0].isupper() == old[0][0].isupper()]
    return text[: old.start()] + chance.choice(alike) + text[old.end() :]


def _edit_line(text, chance):
    lines = text.split("\n")
    whole = [n for n, line in enumerate(lines) if line.count("{") == line.count("}")]
    index = chance.choice(whole)
    match chance.randrange(4):
        case 0:
            del lines[index]
        case 1:
            lines.insert(chance.randrange(len(lines)), lines[index])
        case 2:
            lines.insert(chance.randrange(len(lines)), lines.pop(index))
        case 3:
            index = chance.randrange(len(lines))
            lines[index] = chance.choice(_PREFIXES) + lines[index]
    return "\n".join(lines)


def _edit_token(text, chance):
    old = chance.choice([*_TOKEN.finditer(text)])
    stray = chance.choice(_STRAYS)
    new = chance.choice(["", stray, f"{stray} {old[0]}", "parallel"])
    return text[: old.start()] + new + text[old.end() :]
