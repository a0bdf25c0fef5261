"""Reading and writing text files, with failures that name the file and the cause."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from fsmgen.build.errors import Failure
from fsmgen.diagnostics import Diagnostic, Span

MAX_FILE_BYTES = 64 * 2**20
_USUAL_BYTES = 2**16
TEMPORARY_SUFFIX = ".fsmgen-tmp"


def read_text(path: Path) -> str:
    """A UTF-8 file's text, with no BOM and with `\\n` for line ends."""
    try:
        with open(path, "rb") as file:
            # Asking for the whole limit at once would allocate it.
            data = file.read(_USUAL_BYTES)
            if len(data) == _USUAL_BYTES:
                data += file.read(MAX_FILE_BYTES)
    except OSError as error:
        raise Failure(f"cannot read {shown(path)}: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise Failure(f"{shown(path)} is larger than {MAX_FILE_BYTES >> 20} MiB")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise _not_utf8(path, error) from None
    return plain_line_ends(text)


def plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _not_utf8(path: Path, error: UnicodeDecodeError) -> Failure:
    lines = error.object[: error.start].decode().split("\n")
    span = Span(len(lines), len(lines[-1]), len(lines), len(lines[-1]) + 1)
    message, hint = "this is not UTF-8 text", "save the file as UTF-8"
    finding = Diagnostic(shown(path), span, "error", "encoding", message, hint)
    return Failure([finding], error.object.decode(errors="replace"))


def write_atomically(path: Path, text: str) -> None:
    """Readers see the old text or the new. Links and permissions are kept."""
    write_together({path: text})


def write_together(texts: Mapping[Path, str]) -> None:
    """Write each file atomically, and none until all of them are ready."""
    staged: dict[Path, Path] = {}
    try:
        for path, text in texts.items():
            target = Path(os.path.realpath(path))
            target.parent.mkdir(parents=True, exist_ok=True)
            temporary = target.with_name(f".{os.urandom(8).hex()}{TEMPORARY_SUFFIX}")
            staged[temporary] = target
            temporary.write_text(text, encoding="utf-8", newline="\n")
            if target.is_file():
                temporary.chmod(target.stat().st_mode)
        for temporary, path in staged.items():
            temporary.replace(path)
    except OSError as error:
        raise Failure(f"cannot write {shown(path)}: {error.strerror}") from None
    finally:
        for temporary in staged:
            with suppress(OSError):
                temporary.unlink()


def absolute(path: Path | str) -> Path:
    """`path` with no `..` in it. A link keeps its own name."""
    return Path(os.path.abspath(path))


def parts_below(folder: Path, path: Path) -> tuple[str, ...] | None:
    """The names that lead from `folder` to `path`. Much quicker than `relative_to`."""
    depth = len(folder.parts)
    return path.parts[depth:] if path.parts[:depth] == folder.parts else None


def shown(path: Path | str) -> str:
    """`path` for a message: from the working folder, if it lies below that."""
    full, here = absolute(path), Path.cwd()
    return (full.relative_to(here) if full.is_relative_to(here) else full).as_posix()
