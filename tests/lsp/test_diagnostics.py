import random
import signal
import subprocess
import sys

import pytest
from lsprotocol import types

from tests.lsp.editor import Editor
from tests.syntax.samples import EVERYTHING

DOOR = """\
machine Door
context(count: int = 0)
event push
state Shut { on push -> Open { count += 1 } }
state Open { on push -> Shut }
"""
ILL_TYPED = DOOR.replace("count += 1", 'count = "one"')
AFTER_EMOJI = DOOR.replace("-> Open {", 'if "é😀日\u2028\f" != "" -> Opne {')


def fixes(editor, range):
    return editor.ask("codeAction", range=range, context=types.CodeActionContext([]))


def test_findings_follow_the_text(editor):
    assert editor.open(DOOR) == []
    [found] = editor.change(DOOR.replace("-> Open", "-> Opne"))
    assert editor.covered(found.range) == "Opne"
    assert found.message == "there is no state called `Opne`\ndid you mean `Open`?"
    assert found.severity == types.DiagnosticSeverity.Error
    assert editor.change(DOOR) == []
    assert editor.change(DOOR + "event push\n") != []
    assert editor.close() == []


def test_a_burst_of_edits_ends_with_the_findings_of_the_last(editor):
    editor.open(DOOR)
    for length in range(len(DOOR)):
        editor.type(DOOR[:length])
    [found] = editor.change(DOOR + "action ring\n")
    assert found.severity == types.DiagnosticSeverity.Warning
    assert list(found.tags) == [types.DiagnosticTag.Unnecessary]


def test_a_note_points_at_its_place(editor):
    [found] = editor.open(DOOR + "event push\n")
    [note] = found.related_information
    assert (found.range.start.line, note.location.range.start.line) == (5, 2)


def test_a_half_written_file_shows_its_faults_and_no_echoes(editor):
    text = DOOR.replace("count: int = 0", "count: ").replace("-> Shut", "-> Shot")
    found = editor.open(text + "state Locked {\n  on push ->")
    assert {each.range.start.line for each in found} == {1, 4, 5, 6}
    unknown = [each for each in found if each.code == "unknown-name"]
    assert [editor.covered(each.range) for each in unknown] == ["Shot"]


@pytest.mark.parametrize(
    "text",
    [
        AFTER_EMOJI,
        AFTER_EMOJI.replace("\n", "\r\n").rstrip(),
        AFTER_EMOJI.replace("\n", "\r"),
        "\ufeff" + AFTER_EMOJI.replace("\n", ";\t"),
    ],
)
def test_a_quick_fix_lands_after_any_text(editor, text):
    [found] = editor.open(text)
    assert editor.covered(found.range) == "Opne"
    [fix] = fixes(editor, types.Range(found.range.end, found.range.end))
    assert fix.title == "Change to `Open`"
    assert editor.applied(fix.edit.changes[editor.uri]) == text.replace("Opne", "Open")
    assert not fixes(editor, types.Range(editor.cursor, editor.cursor))


def test_the_editor_may_count_in_bytes():
    editor = Editor("utf-8")
    [found] = editor.open(AFTER_EMOJI.replace("count +=", "‸count +="))
    assert editor.capabilities.position_encoding == "utf-8"
    assert editor.covered(found.range) == "Opne"
    assert editor.covered(editor.ask_here("hover").range) == "count"
    editor.quit()


def test_a_syntax_error_has_a_quick_fix_too(editor):
    [found] = editor.open(DOOR.replace("-> Open", "=> Open"))
    [fix] = fixes(editor, found.range)
    assert editor.applied(fix.edit.changes[editor.uri]) == DOOR


def test_a_spec_past_a_limit_is_refused_and_still_answers(editor):
    [found] = editor.open("machine M\nconst X = ‸" + "(" * 500)
    assert "nested" in found.message
    assert not editor.ask_here("completion")
    assert not editor.ask_here("hover")
    assert not editor.ask("documentSymbol")


def test_type_errors_follow_a_save_and_move_with_their_line(editor, tmp_path):
    spec = tmp_path / "my project é" / "specs" / "door.fsm"
    spec.parent.mkdir(parents=True)
    spec.write_text(ILL_TYPED)
    (spec.parents[1] / "argparse.py").write_text("raise SystemExit('imported')")
    assert editor.open(ILL_TYPED, spec) == []
    editor.save()
    # Typing goes on while mypy runs.
    assert editor.change("# A door.\n" + ILL_TYPED) == []
    [found] = editor.diagnostics()
    assert (found.code, editor.covered(found.range)) == ("type", '"one"')
    assert editor.change("# A door.\n" + DOOR) == []


def test_broken_settings_are_reported_on_save(editor, tmp_path):
    (tmp_path / "pyproject.toml").write_text("[tool.fsmgen]\nspec = 'here'\n")
    (tmp_path / "door.fsm").write_text(DOOR)
    editor.open(DOOR, tmp_path / "door.fsm")
    editor.save()
    assert editor.diagnostics() == []
    [message] = editor.messages
    assert "unknown setting `spec`" in message


def test_every_request_is_answered_in_a_damaged_file(editor):
    chance = random.Random(8)
    for _ in range(60):
        start = chance.randrange(len(EVERYTHING))
        end = start + chance.choice([1, 5, 40, len(EVERYTHING)])
        found = editor.open(EVERYTHING[:start] + "‸" + EVERYTHING[end:])
        ranges = [each.range for each in found]
        ranges += [each.text_edit.range for each in editor.ask_here("completion")]
        ranges += [each.range for each in editor.ask_here("documentHighlight")]
        assert min(editor.ask("semanticTokens/full").data, default=0) >= 0
        for symbol in editor.ask("documentSymbol"):
            assert symbol.range.start <= symbol.selection_range.start
            assert symbol.selection_range.end <= symbol.range.end
        for each in ranges:
            assert editor.position(editor.offset(each.end)) == each.end
        assert editor.messages == []


def test_ctrl_c_ends_the_server_quietly():
    command = [sys.executable, "-m", "fsmgen", "lsp"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    body = (
        b'{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"capabilities":{}}}'
    )
    with subprocess.Popen(command, **pipes) as server:
        server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        server.stdin.flush()
        assert server.stdout.readline().startswith(b"Content-Length")
        server.send_signal(signal.SIGINT)
        assert server.wait(60) == -signal.SIGINT
        assert server.stderr.read() == b""
