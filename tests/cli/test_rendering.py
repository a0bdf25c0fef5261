"""How findings look."""

import json

import pytest

from fsmgen.cli.rendering import as_json, render
from fsmgen.diagnostics import Diagnostic, Note, Span

FINDING = Diagnostic(
    "specs/a.fsm",
    Span(10, 6, 10, 10),
    "error",
    "duplicate",
    "`Idle` is declared twice",
    "rename one",
    (Note(Span(1, 6, 1, 10), "the first is here"),),
    "Idle2",
)


def excerpt(line, word):
    start = line.index(word)
    span = Span(1, start, 1, start + len(word))
    rows = render(Diagnostic("a.fsm", span, "error", "x", "m"), line).split("\n")
    return [row.split("| ", 1)[1] for row in rows[1:]]


def test_a_finding_shows_its_line_its_notes_and_its_hint():
    assert render(FINDING, "state Idle" + "\r\n" * 9 + "state Idle").split("\n") == [
        "specs/a.fsm:10:7: error: `Idle` is declared twice",
        "  10 | state Idle",
        "     |       ^^^^",
        "   1 | state Idle",
        "     |       ---- the first is here",
        "  hint: rename one",
    ]


def test_notes_are_kept_without_the_source():
    assert "note: line 1: the first is here" in render(FINDING, None)


@pytest.mark.parametrize(
    "line, word, shown, carets",
    [
        ("\ton x", "x", "    on x", "       ^"),
        ("日本 = 語", "語", "日本 = 語", "       ^^"),
        ("e\u0301 x", "x", "e\u0301 x", "  ^"),
        ("\x1b[2J\u202e x", "x", "\\x1b[2J\\u202e x", " " * 14 + "^"),
    ],
)
def test_carets_stand_under_the_place(line, word, shown, carets):
    assert excerpt(line, word) == [shown, carets]


def test_a_long_line_is_trimmed_around_the_place():
    shown, carets = excerpt("a" * 5000 + "HERE" + "b" * 5000, "HERE")
    assert len(shown) < 120 and shown[:3] == shown[-3:] == "..."
    assert shown[carets.index("^") : len(carets)] == "HERE"


def test_a_message_cannot_drive_the_terminal():
    finding = Diagnostic("a\n.fsm", FINDING.span, "error", "x", "\x1b[2J", "\a")
    assert render(finding, None) == "a\\n.fsm:10:7: error: \\x1b[2J\n  hint: \\x07"


def test_json_has_everything_with_columns_from_1():
    columns = {"column": 7, "end_column": 11}
    assert json.loads(as_json([FINDING])) == [
        {
            "path": "specs/a.fsm",
            "line": 10,
            "end_line": 10,
            **columns,
            "severity": "error",
            "code": "duplicate",
            "message": "`Idle` is declared twice",
            "hint": "rename one",
            "replacement": "Idle2",
            "notes": [
                {"line": 1, "end_line": 1, **columns, "message": "the first is here"}
            ],
        }
    ]
