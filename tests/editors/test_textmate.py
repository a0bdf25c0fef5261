"""The TextMate grammar, run by VS Code's tokenizer, against the real parser."""

import json
import random
from pathlib import Path

from fsmgen.diagnostics import Report
from fsmgen.syntax.parser import read
from tests.editors.tools import EXAMPLES, GRAMMAR, node
from tests.syntax.samples import EVERYTHING, scrambled

KEYWORDS_AS_NAMES = r"""
machine machine
from state.on import run as exit, final
enum enum { state, on as "on" }
context(state: int = 0x1e, send: str = "# no comment\"", after: float = .5e-3)
event event(on: int, initial: bool = True)
event state; event send; event exit as 'it\'s'
internal event internal
action send(text: str); action cancel
task run -> int
guard guard = state > 0 and send in {"a", r"\"", f"{{{state:#x}"}
check final before initial
initial state initial {
  on state, exit, send if state -> local, final { send(send); state += 1; cancel() }
  on event if event.initial -> local state { send send after 1.5s; cancel send }
  run run as always
  state state
}
final state final
state Größe { after 5ms -> local }
"""
CLASSES = {
    "comment": ("comment.",),
    "string": ("string.",),
    "number": ("constant.numeric",),
    "keyword": ("keyword.", "storage.", "constant.language"),
}
OF_TOKEN = {
    "COMMENT": "comment",
    "STRING": "string",
    "NUMBER": "number",
    "DURATION": "number",
    "NAME": None,
}


def tokenized(*texts):
    script = Path(__file__).with_name("tokenize.cjs")
    grammar = GRAMMAR / "fsm.tmLanguage.json"
    return json.loads(node(script, grammar, input=json.dumps(texts)))


def class_of(scope):
    return next(
        (name for name, rest in CLASSES.items() if scope.startswith(rest)), None
    )


def disagreements(text, scopes):
    reading = read(text, Report("spec.fsm"))
    assert reading.sound
    for token in [*reading.tokens, *reading.comments]:
        if token.type in OF_TOKEN or token.text.isidentifier():
            line, column, end_line, end = token.span
            ends = [scopes[line - 1][column], scopes[end_line - 1][end - 1]]
            if {*map(class_of, ends)} != {OF_TOKEN.get(token.type, "keyword")}:
                yield token.text, ends, text.split("\n")[line - 1]


def test_keywords_names_and_literals_are_those_of_the_parser():
    texts = [EVERYTHING, KEYWORDS_AS_NAMES, *EXAMPLES.values()]
    texts += [scrambled(EVERYTHING, random.Random(n), comments=True) for n in range(5)]
    pairs = zip(texts, tokenized(*texts), strict=True)
    assert [each for pair in pairs for each in disagreements(*pair)] == []


def test_states_events_and_calls_differ_and_an_open_string_ends_with_its_line():
    line = "state idle { on go, stop if ok -> a.b(n=1), c { ring(); raise go } }"
    [[_, scopes]] = tokenized(f'const X = "open\n{line}')
    expected = {
        "idle": "entity.name.type.state",
        "stop": "entity.name.tag.event",
        "ok": "variable.other",
        "a.b": "entity.name.type.state",
        "n=": "variable.parameter",
        "c {": "entity.name.type.state",
        "ring": "entity.name.function",
        "go }": "entity.name.tag.event",
    }
    found = {text: scopes[line.index(text)].removesuffix(".fsm") for text in expected}
    assert found == expected
