"""The record of shapes, from version to version and through the build."""

import json

import pytest

from tests.compatibility.reviews import SHOP, changed, next_version, reviewed

DOOR = """\
machine Door version 1
event push
state Shut { on push -> Ajar }
state Ajar { after 5s -> Shut }
"""

# As the first release wrote it. Every later one has to read this.
DOOR_RECORD = """\
{"format": 1, "machine": "Door", "versions": {"1": {
  "states": {
    "Ajar": {"timers": {"Ajar.timeout": {"after": "5s", "targets": ["Shut"]}}},
    "Shut": {}},
  "events": {"push": {}}}}}
"""

RECORD = "specs/door.shapes.json"


def test_a_renamed_state_fails_the_build_and_writes_nothing(project):
    project.write("specs/door.fsm", DOOR)
    project.build()
    assert json.loads(project.read(RECORD)) == json.loads(DOOR_RECORD)

    project.write("specs/door.fsm", DOOR.replace("Ajar", "Open"))
    before = project.files("specs"), project.files("generated")
    for command in "build", "check":
        result = project.run(command, "--no-typecheck")
        assert result.status == 1
        assert result.err.startswith("specs/door.fsm:4:7: error: stored instances may")
        assert '`Open as "Ajar"`' in result.err
    assert (project.files("specs"), project.files("generated")) == before

    kept = changed(DOOR, "-> Ajar", "-> Open", "state Ajar", 'state Open as "Ajar"')
    project.write("specs/door.fsm", kept)
    project.build()
    assert project.read(RECORD).encode() == before[0]["door.shapes.json"]


def test_check_notices_a_missing_record(project):
    project.write("specs/door.fsm", DOOR)
    project.build()
    project.build("--check")
    (project.root / RECORD).unlink()
    assert project.run("build", "--check", "--no-typecheck").status == 1


def test_a_machine_without_a_version_has_no_record(project):
    project.write("specs/door.fsm", changed(DOOR, " version 1", ""))
    project.build()
    assert list(project.files("specs")) == ["door.fsm"]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [(" version 1", "", "has no version"), ("Door", "Gate", "under the name `Door`")],
)
def test_the_header_has_to_stay(project, old, new, words):
    project.write(RECORD, "\ufeff" + DOOR_RECORD.replace("\n", "\r\n"))
    project.write("specs/door.fsm", changed(DOOR, old, new))
    [finding] = project.findings("build", "--no-typecheck")
    assert words in finding["message"]
    assert "`machine Door version 1`" in finding["hint"]


@pytest.mark.parametrize(
    ("record", "words"),
    [
        ("", "truncated"),
        ("<<<<<<< HEAD\n" + DOOR_RECORD, "malformed"),
        ("[" * 100_000, "Expected `object`"),
        (changed(DOOR_RECORD, '"format": 1', '"format": 2'), "format 2"),
        (changed(DOOR_RECORD, '"push": {}', '"push": {"n": "list["}'), "not a type"),
        (changed(DOOR_RECORD, '"events"', '"evnts"'), "evnts"),
    ],
    ids=["empty", "conflict", "nested", "newer", "type", "key"],
)
def test_a_damaged_record_is_named_and_kept(record, words):
    [finding], text = reviewed(DOOR, record=record)
    assert finding.message.startswith("shop.shapes.json cannot be read")
    assert words in finding.message
    assert text == record


def test_the_order_of_declarations_is_not_recorded():
    moved = changed(SHOP, "event pause\n", "") + "event pause\n"
    assert reviewed(moved)[1] == reviewed(SHOP)[1]


def test_a_version_cannot_go_back():
    [finding], _ = reviewed(SHOP, next_version(SHOP), SHOP)
    assert finding.message == "version 1 is older than the recorded version 2"


def test_each_version_needs_its_own_upgrade():
    second = next_version(changed(SHOP, "Unpaid", "Due"))
    third = next_version(changed(second, "Due", "Owing"), 3)
    findings, record = reviewed(SHOP, second, third)
    assert findings == []
    assert list(json.loads(record)["versions"]) == ["1", "2", "3"]

    without_first = changed(third, "upgrade from 1 with copy\n", "")
    for earlier in [SHOP], [SHOP, second, third]:
        [finding], _ = reviewed(*earlier, without_first)
        assert "`upgrade from 1" in finding.hint

    trimmed = json.loads(record)
    del trimmed["versions"]["1"]
    assert reviewed(without_first, record=json.dumps(trimmed))[0] == []


def test_an_upgrade_covers_only_the_change_that_came_with_it():
    second = next_version(SHOP)
    [finding], _ = reviewed(SHOP, second, changed(second, "Unpaid", "Due"))
    assert "`version 3`" in finding.hint


def test_a_harmless_version_needs_no_upgrade():
    assert reviewed(SHOP, changed(SHOP, "version 1", "version 2"))[0] == []
