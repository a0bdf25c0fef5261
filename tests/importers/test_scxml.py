import random
import re
from pathlib import Path
from xml.sax.saxutils import quoteattr

import pytest

from fsmgen.cli.main import main
from fsmgen.diagnostics import Report
from fsmgen.importers.scxml import import_scxml

DATA = """<datamodel>
  <data id="n" expr="7"/><data id="minus" expr="-n"/><data id="s" expr="'ab'"/>
  <data id="yes" expr="1 == 1"/><data id="unset"/><data id="late"/>
  <data id="max" expr="2.5"/>
</datamodel>"""
# What each gives in a JavaScript engine, with None for NaN and undefined.
ECMASCRIPT = {
    "n + 1 * 2 - 3": 6,
    "n / 2": 3.5,
    "n % 4": 3,
    "minus % 4": -3,
    "Math.pow(-2, n)": -128,
    "Math.max(n, max) + Math.floor(minus / 2) + Math.round(max)": 6,
    "n ** 0 != false": True,
    "!n == false": True,
    "1 < n < 2": True,
    "yes + 1": 2,
    "yes == 1": True,
    "yes === 1": False,
    "In('a') != 2": True,
    "n == '7'": True,
    "n === '7'": False,
    "n + s + yes + null": "7abtruenull",
    "s < 'b' && n || 0": 7,
    "n > 9 ? 'big' : \"sm\\u0061ll\"": "small",
    "unset + 1": None,
    "late + 1": None,
    "late < 1 || late >= 1": False,
    "late + 1 != 1": True,
    "late == null": True,
    "late === null": False,
    "late === undefined": True,
    "typeof late + typeof n + typeof s": "undefinednumberstring",
    "typeof late !== 'undefined'": False,
    "In('a') && !In('nowhere')": True,
    "_event.name + _name": "godemo",
    "14 / (n - 5) + 9 % (n - 5)": 8,
    "1 / (n - 7) > 1e300 && -1 / (n - 7) < -1e300": True,
    "0 / (n - 7) == 0 / (n - 7) || 1 % (n - 7) >= 0": False,
    "Math.floor(1 / (n - 7)) > 9 && !((1 / (n - 7)) % 2 >= 0)": True,
    "Math.pow(n - 5, n - 8) + Math.pow(n - 3, 0.5) + Math.sqrt(n - 6)": 3.5,
    "Math.pow(n - 7, -1) > 9 && !(Math.pow(n - 8, 0.5) >= 0)": True,
}
PYTHON = {
    "minus % 4 + n // 2": 4,
    "1 < n < 2": False,
    "not yes or s in ('x', 'ab')": True,
    "unset is None and In('a')": True,
    "s + str(n) if yes == 1 else 'no'": "ab7",
    "abs(minus) ** 2": 49,
}


def document(body, attributes=""):
    return (
        f'<scxml xmlns="http://www.w3.org/2005/07/scxml" {attributes}>\n{body}</scxml>'
    )


def logged(answer):
    return [effect["value"] for effect in answer["effects"] if "action" in effect]


def findings(source):
    report = Report("chart.scxml")
    assert import_scxml(source, report) is None
    return [each for each in report.diagnostics if each.severity == "error"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Gathers the specs that the tests import, and in the end builds them with mypy."""
    root = tmp_path_factory.mktemp("imported")
    (root / "specs").mkdir()
    yield root
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        assert main(["build"]) == 0


@pytest.fixture
def play(replay, project):
    def play(body, *inputs, attributes="", events=()):
        Path("chart.scxml").write_text(document(body, attributes), "utf-8")
        inputs = [{"event": each} if isinstance(each, str) else each for each in inputs]
        answers = replay("chart.scxml", inputs, events)
        number = len(list((project / "specs").iterdir()))
        Path("spec.fsm").rename(project / "specs" / f"case{number}.fsm")
        return answers

    return play


@pytest.mark.parametrize(
    ("model", "table"), [("ecmascript", ECMASCRIPT), ("python", PYTHON)]
)
def test_expressions_keep_their_meaning(play, model, table):
    logs = "".join(f"<log expr={quoteattr(each)}/>" for each in table)
    answers = play(
        f"""{DATA}<state id="a"><transition event="go">{logs}</transition>
        <transition event="set"><assign location="late" expr="1"/></transition></state>""",
        "go",
        attributes=f'datamodel="{model}" name="demo"',
    )
    got = dict(zip(table, logged(answers[1]), strict=True))
    assert got == table
    assert [each is True for each in got.values()] == [
        v is True for v in table.values()
    ]


def test_a_readable_spec():
    source = document(
        """<datamodel><data id="tries" expr="0"/> <!-- So far. --></datamodel>
        <!-- Waiting for a code. -->
        <state id="locked-door">
          <transition event="code.ok" target="Open"/>
          <transition event="code" cond="tries &lt; 3 &amp;&amp; !In('Open')">
            <assign location="tries" expr="tries + 1"/>
          </transition>
        </state>
        <final id="Open"/>""",
        'name="door"',
    )
    assert import_scxml(source, Report("a.scxml"), ["code.bad"]) == (
        "machine Door\n\n"
        "context(\n  # So far.\n  tries: int = 0,\n)\n\n"
        'event code_ok as "code.ok"\nevent code\nevent code_bad as "code.bad"\n\n'
        "# Waiting for a code.\n"
        'state LockedDoor as "locked-door" {\n'
        "  on code_ok -> Open\n"
        "  on code, code_bad if tries < 3 and not active(Open) { tries += 1 }\n"
        "}\n\nfinal state Open\n"
    )


def test_any_id_survives(play):
    ids = "None State class a.b a-b AB 1 é 状態 - Any AnyAny GoEvent x context".split()
    events = "import context a.b a_b aB 1 状態 ? go x on if always".split()
    states = "".join(
        f'<state id="{name}"><transition event="{" ".join(events)}" target="{after}"/></state>'
        for name, after in zip(ids, [*ids[1:], ids[0]], strict=True)
    )
    data = "".join(
        f'<data id="{name}" expr="1"/>' for name in "x X event $a _b if".split()
    )
    answers = play(f"<datamodel>{data}</datamodel>{states}<state/>", *events)
    assert [answer["active"] for answer in answers] == [
        [id] for id in ids[: len(answers)]
    ]
    assert answers[0]["context"]["x"] == answers[0]["context"]["X"] == 1


def test_a_wildcard_catches_done_events_and_declared_ones(play):
    body = """<state id="p">
      <transition event="*"><log expr="_event.name"/></transition>
      <state id="a"><transition event="end" target="z"/></state><final id="z"/>
    </state>"""
    answers = play(body, "other.thing", "end", events=["other.thing"])
    assert [logged(each) for each in answers] == [[], ["other.thing"], ["done.state.p"]]


def test_event_data_from_the_file_and_from_outside(play):
    body = """<datamodel><data id="total" expr="0"/></datamodel><state id="a">
      <transition event="pay" cond="_event.data.amount > 0">
        <assign location="total" expr="total + _event.data.amount"/>
        <send event="paid" namelist="total"><param name="by" expr="_event.data.by"/></send>
        <send event="note" target="#_internal"><content> some  words </content></send>
      </transition>
      <transition event="paid">
        <log expr="_event.data.by"/><log expr="_event.data['total']"/>
        <log expr="typeof _event.data.other"/>
      </transition>
      <transition event="note"><log expr="_event.data"/></transition>
    </state>"""
    _, paid = play(body, {"event": "pay", "amount": 2.5, "by": "Ann"})
    assert logged(paid) == ["some words", "Ann", 2.5, "undefined"]


def test_done_data(play):
    body = """<state id="p">
      <transition event="done.state.p" cond="_event.data.code == 2" target="end"/>
      <final id="z"><donedata><param name="code" expr="2"/></donedata></final>
    </state>
    <final id="end"><onexit><log expr="'bye'"/></onexit></final>"""
    (start,) = play(body)
    assert (start["active"], logged(start)) == (["end"], ["bye"])


def test_cancel_withdraws_only_the_send_with_that_id(play):
    body = """<datamodel><data id="wait" expr="'9s'"/></datamodel><state id="a">
      <onentry>
        <send event="tick" id="first" delay="1s"/><send event="tick" id="now"/>
        <assign location="wait" expr="'2500ms'"/><send event="tick" delayexpr="wait"/>
        <cancel sendid="first"/><cancel sendid="now"/><cancel sendid="nothing"/>
      </onentry>
      <transition event="tick"><log expr="1"/></transition>
    </state>"""
    answers = play(body, {"advance": 2}, {"advance": 1})
    assert [logged(each) for each in answers] == [[1], [], [1]]


def test_late_binding_sets_data_on_the_first_entry_only(play):
    body = """<state id="a"><transition event="go" target="b"/></state>
    <state id="b"><datamodel><data id="n" expr="1"/></datamodel>
      <onentry><assign location="n" expr="n * 2"/></onentry>
      <transition event="go" target="b"/>
    </state>"""
    answers = play(body, "go", "go", attributes='binding="late"')
    assert [answer["context"]["n"] for answer in answers] == [None, 2, 4]


def test_text_stays_text(play):
    text = "\"}; raise x\\ '{a}\n# \u2028é"
    literal = quoteattr(
        "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n") + "'"
    )
    body = f"""<!-- \"\"\"\rstate Evil\u2028state Worse \\ -->
    <state id="a&quot;b"><onentry><log label={quoteattr(text)} expr={literal}/></onentry></state>"""
    (start,) = play(body)
    assert start["active"] == ['a"b']
    assert start["effects"] == [{"action": "log", "value": text, "label": text}]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("<script>n = 1</script>", "`<script>`"),
        ('<foreach array="n" item="i"/>', "`<foreach>`"),
        ('<x:beep xmlns:x="urn:x"/>', "custom action"),
        ('<send event="e" target="#_parent"/>', "outside the machine"),
        ('<send event="e" type="http://example.org/"/>', "outside the machine"),
        ('<send event="e" idlocation="s"/>', "`idlocation`"),
        ('<send event="e" delay="soon"/>', "not a delay"),
        (
            '<send eventexpr="s"/><assign location="s" expr="\'b\'"/>',
            "not known before",
        ),
        ('<assign location="nn" expr="1"/>', "no `<data>` declares `nn`"),
        ('<assign location="n.x" expr="1"/>', "part of an object"),
        ('<assign location="n" expr="[1]"/>', "not a simple"),
        ('<assign location="n" expr="++n"/>', "not a simple"),
        ('<assign location="n" expr="1 / -(n - 1)"/>', "zero of either sign"),
        ('<if cond="1 / (n - 1)"/>', "may be NaN"),
        ('<assign location="n" expr="s * 2"/>', "may be a string"),
        ('<assign location="n" expr="Math.random()"/>', "`random`"),
        ('<assign location="n" expr="9 ** 999"/>', "too large"),
        ('<assign location="n" expr="_event.name"/>', "outside a transition"),
        ('<assign location="s" expr="_sessionid"/>', "`_sessionid`"),
        ("<log expr=\"require('fs')\"/>", "`require`"),
        (f'<log expr="{"!" * 2000}n"/>', "nested more than"),
        ("<rase/>", "cannot stand in"),
        ("<raise/>", "needs the attribute `event`"),
        ('</onentry><invoke src="a"/><onentry>', "`<invoke>`"),
        ('</onentry><transition target="b"/><onentry>', "no state has the id `b`"),
        ('</onentry><transition target="a"/><onentry>', "never comes to rest"),
        ('</onentry><state id="a"/><onentry>', "used twice"),
        ("<log>", "not well-formed"),
    ],
)
def test_what_does_not_translate_is_named_with_its_line(content, words):
    source = document(f'{DATA}<state id="a"><onentry>\n{content}</onentry></state>')
    (error,) = findings(source)
    assert words in error.message
    assert error.span.line == source.count("\n") + 1


def test_every_fault_is_named_in_one_run():
    body = '<script/>\n<state>\n<invoke/>\n<transition event="e" cond="f()"/></state>'
    assert [error.span.line for error in findings(document(body))] == [2, 4, 5]


def test_python_is_not_executed(tmp_path):
    attack = quoteattr(f"open({str(tmp_path / 'made')!r}, 'w')")
    body = f'<datamodel><data id="x" expr={attack}/></datamodel><state/>'
    assert "`open`" in findings(document(body, 'datamodel="python"'))[0].message
    assert not (tmp_path / "made").exists()


def test_entities_are_refused(tmp_path):
    (tmp_path / "other").write_text("words")
    for value in ('"aaaa"', f'SYSTEM "{(tmp_path / "other").as_uri()}"'):
        source = f"<!DOCTYPE scxml [<!ENTITY e {value}>]>" + document("<state/>&e;")
        assert "entity declarations" in findings(source)[0].message


@pytest.mark.parametrize("depth", [70, 5000])
def test_deep_nesting_is_refused(depth):
    (error,) = findings(document("<state>" * depth + "</state>" * depth))
    assert "nested more than" in error.message


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "iso-8859-1"])
def test_the_declared_encoding_is_honoured(encoding):
    declaration = (
        f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>\r\n'
    )
    data = (declaration + document('<state id="é"/>')).encode(encoding)
    assert 'state É as "é"' in import_scxml(data, Report("a.scxml"))


def test_an_existing_spec_is_kept_unless_forced(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("a.scxml").write_text(document("<state/>"))
    Path("a.fsm").write_text("mine")
    command = ["import", "a.scxml", "-o", "a.fsm"]
    assert main(command) == 1
    assert Path("a.fsm").read_text() == "mine"
    assert "--force" in capsys.readouterr().err
    assert main([*command, "--force"]) == main(command) == 0
    assert main(["import", "a.json"]) == 2
    assert main(["import", "missing.scxml"]) == 1


@pytest.mark.parametrize("seed", range(3))
def test_a_damaged_chart_gives_a_spec_or_a_located_error(seed):
    chance = random.Random(seed)
    source = document(f"""{DATA}<parallel id="p"><history id="h" type="deep"/>
      <state id="a" initial="b"><state id="b"><onentry><send event="e" id="i" delay="1s">
      <param name="x" expr="n + 1"/></send><if cond="n == 1 || late">
      <cancel sendid="i"/><else/><assign location="late" expr="n % 2"/></if></onentry>
      <transition event="e.*" cond="_event.data.x > n" target="z"/></state>
      <final id="z"/></state></parallel>""")
    assert import_scxml(source, Report("chart.scxml"))
    pieces = re.split(r'(?<==")([^"]*)(?=")', source)
    spare = [*pieces[1::2], *(quoteattr(each)[1:-1] for each in ECMASCRIPT), "", "*"]
    for _ in range(50):
        damaged = pieces.copy()
        for _ in range(chance.randrange(1, 4)):
            damaged[chance.randrange(3, len(pieces), 2)] = chance.choice(spare)
        report = Report("chart.scxml")
        assert (import_scxml("".join(damaged), report) is None) == report.failed


def test_history_as_the_initial_state_and_in_a_condition(play):
    body = """<parallel id="p">
      <state id="watch"><transition cond="In('h')" target="wrong"/></state>
      <state id="s">
        <initial><transition target="h"><log expr="1"/></transition></initial>
        <history id="h"><transition target="a"><log expr="2"/></transition></history>
        <transition event="again" target="s"/>
        <state id="a"><transition event="go" target="b"/></state><state id="b"/>
      </state>
    </parallel><final id="wrong"/>"""
    start, _, again = play(body, "go", "again")
    assert (logged(start), logged(again)) == ([1, 2], [1])
    assert again["active"] == ["watch", "b"]


@pytest.mark.parametrize(("model", "same"), [("ecmascript", "==="), ("python", "==")])
def test_data_with_no_initial_value_is_plain_once_assigned(play, model, same):
    body = f"""<datamodel><data id="i"/><data id="j"/></datamodel>
    <state id="a">
      <onentry><assign location="j" expr="3"/><assign location="j" expr="j + 1"/></onentry>
      <transition event="go" target="b"><assign location="i" expr="0"/></transition>
    </state>
    <state id="b">
      <transition cond="i {same} j" target="c"/>
      <transition><assign location="i" expr="i + 1"/></transition>
    </state><final id="c"/>"""
    start, end = play(body, "go", attributes=f'datamodel="{model}"')
    assert start["context"] == {"i": None, "j": 4}
    assert (end["active"], end["context"]) == (["c"], {"i": 4, "j": 4})


def test_data_stays_undefined_on_a_way_that_skips_its_assignment(play):
    body = """<datamodel><data id="i"/></datamodel>
    <state id="a">
      <transition event="set" target="b"><assign location="i" expr="1"/></transition>
      <transition event="skip" target="h"/>
    </state>
    <state id="b"><history id="h"/>
      <state id="c"><onentry><log expr="typeof i"/></onentry></state>
    </state>"""
    assert logged(play(body, "skip")[1]) == ["undefined"]


def test_an_unvisited_history_targeted_from_inside_its_parent(play):
    body = """<state id="p">
      <history id="h" type="deep"><transition target="b"><log expr="1"/></transition></history>
      <state id="s">
        <onentry><log expr="2"/></onentry>
        <transition event="go" type="internal" target="h"/>
        <state id="a"/><state id="b"/>
      </state>
    </state>"""
    _, moved = play(body, "go")
    assert moved["active"] == ["b"] and 1 not in logged(moved)


def test_an_event_that_would_loop_spoils_no_other(play):
    body = """<state id="a">
      <transition event="echo"><raise event="echo"/></transition>
      <transition event="go" target="b"/>
    </state><final id="b"/>"""
    assert play(body, "go")[1]["active"] == ["b"]
