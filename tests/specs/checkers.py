"""Real runs of mypy, pyright and ruff. Each gives {(file name, line): message}."""

import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def _run(*arguments):
    result = subprocess.run(
        [sys.executable, "-m", *map(str, arguments)],
        cwd=ROOT,
        capture_output=True,
        encoding="utf-8",
    )
    assert result.returncode in (0, 1), result.stdout + result.stderr
    assert result.stdout or not result.returncode, result.stderr
    return result.stdout


def mypy_errors(paths, tmp_path_factory):
    cache = tmp_path_factory.getbasetemp() / "users-mypy-cache"
    output = _run("mypy", "--strict", "--output=json", f"--cache-dir={cache}", *paths)
    found = [json.loads(line) for line in output.splitlines() if line.strip()]
    return {
        (Path(each["file"]).name, each["line"]): each["message"]
        for each in reversed(found)
        if each["severity"] == "error"
    }


def pyright_errors(paths):
    output = _run("pyright", "--outputjson", "--pythonpath", sys.executable, *paths)
    report = json.loads(output)
    assert report["summary"]["filesAnalyzed"] >= len(paths)
    return {
        (Path(each["file"]).name, each["range"]["start"]["line"] + 1): each["message"]
        for each in report["generalDiagnostics"]
    }


def ruff_errors(paths):
    options = ["--no-cache", "--output-format=json", "--config=pyproject.toml"]
    return {
        (Path(each["filename"]).name, each["location"]["row"]): each["message"]
        for each in json.loads(_run("ruff", "check", *options, *paths))
    }


def within(errors, name):
    """One file's errors, by line."""
    return {line: text for (file, line), text in errors.items() if file == name}
