import io
import json
import sys

import pytest

from fsmgen.cli.main import main


@pytest.fixture
def replay(tmp_path, monkeypatch, capsys):
    """Imports a chart, and gives the answers of `run --json` to the inputs."""
    monkeypatch.chdir(tmp_path)

    def replay(chart, inputs=(), events=()):
        declared = [f"--event={name}" for name in events]
        status = main(["import", str(chart), "-o", "spec.fsm", "--force", *declared])
        assert status == 0, capsys.readouterr().err
        capsys.readouterr()
        lines = "".join(f"{json.dumps(each)}\n" for each in inputs)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(lines.encode())))
        assert main(["run", "spec.fsm", "--json"]) == 0, capsys.readouterr()
        answers = [
            json.loads(line) for line in capsys.readouterr().out.split("\n")[:-1]
        ]
        assert [answer["error"] for answer in answers if "error" in answer] == []
        return answers

    return replay
