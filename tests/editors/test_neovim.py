import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.editors.tools import GRAMMAR, installed

DOOR = """\
machine Door
event push
state Shut { on push if "é😀" != "" -> Opne }
state   Open { on push->Shut }
"""
EDITED = """\
machine Door

event push

state Shut {
  on push if "é😀" != "" -> Ajar
}

state Ajar {
  on push -> Shut
}
# bell"""


def test_neovim_edits_a_spec_with_the_shipped_settings(tmp_path):
    plugins = tmp_path / "config" / "nvim" / "plugin"
    plugins.mkdir(parents=True)
    shutil.copy(GRAMMAR / "neovim.lua", plugins / "fsmgen.lua")
    (tmp_path / "door.fsm").write_text(DOOR, encoding="utf-8")
    folders = ("config", "data", "state", "cache")
    homes = {f"XDG_{each.upper()}_HOME": str(tmp_path / each) for each in folders}
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    script = Path(__file__).with_name("use_neovim.lua")
    commands = ["-S", script, "-c", "quitall!"]
    session = subprocess.run(
        [installed("FSMGEN_TEST_NVIM"), "--headless", "door.fsm", *commands],
        cwd=tmp_path,
        env={**os.environ, **homes, "PATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    assert session.stdout, session.stderr
    assert json.loads(session.stdout) == {
        "underlined": "Opne",
        "colour": "keyword",
        "lines": EDITED.split("\n"),
    }
