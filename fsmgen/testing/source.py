"""The way back from a generated module to its spec."""

import ast
import inspect
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from fsmgen.build.files import read_text
from fsmgen.build.outputs import source_of
from fsmgen.compiler import compile_spec
from fsmgen.model import machine as model
from fsmgen.plans.plan import Plans


class SpecMismatch(Exception):
    """A generated module's spec is missing, or has changed since the build."""


@dataclass(frozen=True, order=True)
class Transition:
    """One transition of a spec; `on a, b` is two. States go by their stored names."""

    path: str
    line: int
    column: int
    # None for a transition at the top level.
    source: str | None
    trigger: str
    guard: str | None
    targets: tuple[str, ...]

    @classmethod
    def of(cls, written: model.Transition, path: str) -> "Transition":
        event, label, span = written.event, written.label, written.span
        named = event is not None and event.origin not in ("timer", "finished")
        return cls(
            path,
            span.line,
            span.column + 1,
            written.source.stored if written.source.parent else None,
            f"on {label}" if named else label,
            written.guard_text,
            tuple(target.node.stored for target in written.targets),
        )

    def __str__(self) -> str:
        words = [
            f"{self.path}:{self.line}:{self.column}:",
            self.source and f"{self.source}:",
            self.trigger,
            self.guard and f"if {self.guard}",
            f"-> {', '.join(self.targets)}" if self.targets else None,
        ]
        return " ".join(filter(None, words))


def plans_of(machine: object) -> tuple[Plans, str]:
    """Fresh plans of the module's spec, and the spec's path in its project."""
    file = getattr(machine, "__file__", None)
    path = file and source_of(Path(file))
    if not isinstance(machine, ModuleType) or not file or not path:
        raise TypeError(f"expected a module that fsmgen generated, not {machine!r}")
    folders = [*Path(file).parents, Path.cwd(), *Path.cwd().parents]
    spec = next((each / path for each in folders if (each / path).is_file()), None)
    if spec is None:
        raise SpecMismatch(
            f"cannot find {path}, the spec of {machine.__name__}; "
            "run the tests from the project that holds it"
        )
    built = compile_spec(read_text(spec), path)
    if not (built.plans and built.draft) or _code(built.draft.text) != _code(
        inspect.getsource(machine)
    ):
        raise SpecMismatch(
            f"{machine.__name__} is not what {path} gives; run `fsmgen build`"
        )
    return built.plans, path


def _code(text: str) -> str:
    """All but layout, comments and docstrings, which formatting changes."""
    tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = None
    return ast.dump(tree)
