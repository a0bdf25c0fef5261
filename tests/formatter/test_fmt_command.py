import pytest

from fsmgen.cli.main import main

MESSY = "machine M\nevent a;event b"
TIDY = "machine M\n\nevent a\nevent b\n"


@pytest.fixture
def specs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "specs" / "inner").mkdir(parents=True)
    (tmp_path / "specs" / "inner" / "messy.fsm").write_text(MESSY)
    (tmp_path / "specs" / "tidy.fsm").write_text(TIDY)
    return tmp_path / "specs"


def test_it_formats_the_project(specs, capsys):
    assert main(["fmt"]) == 0
    assert (specs / "inner" / "messy.fsm").read_text() == TIDY
    assert "1 spec formatted, 1 spec already formatted" in capsys.readouterr().out
    assert main(["fmt", "--check"]) == 0


def test_check_shows_the_change_and_writes_nothing(specs, capsys):
    assert main(["fmt", "--check"]) == 1
    assert "-event a;event b" in capsys.readouterr().out
    assert (specs / "inner" / "messy.fsm").read_text() == MESSY
    assert main(["fmt", "--check", "specs/tidy.fsm"]) == 0


def test_the_diff_holds_the_files_lines_and_no_others(specs, capsys):
    (specs / "tidy.fsm").write_text("machine M\nevent a\n")
    assert main(["fmt", "--check", "specs/tidy.fsm"]) == 1
    hunk = "@@ -1,2 +1,3 @@\n machine M\n+\n event a\n1 spec to format\n"
    assert capsys.readouterr().out.endswith(hunk)


def test_a_broken_spec_is_kept_and_the_others_are_formatted(specs, capsys):
    (specs / "broken.fsm").write_text("machine M\nevent   a(")
    assert main(["fmt"]) == 1
    assert "specs/broken.fsm:2:10: error:" in capsys.readouterr().err
    assert (specs / "broken.fsm").read_text() == "machine M\nevent   a("
    assert (specs / "inner" / "messy.fsm").read_text() == TIDY
