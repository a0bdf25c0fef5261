"""Jinja templates from files that nobody has vetted.

Jinja's sandbox keeps a template from Python's insides, but not from using all the time
and memory. So only listed filters and methods exist, and every value that a template
builds, prints or loops over is charged to an allowance.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any

import jinja2
from jinja2 import meta, nodes
from jinja2.exceptions import SecurityError
from jinja2.runtime import Context, LoopContext
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import Namespace
from jinja2.visitor import NodeTransformer

from fsmgen.agents.errors import AgentError

MAX_CHARACTERS = 10_000_000
# What one operation costs besides its characters, so that empty loops end soon too.
_OPERATION = 50

_FILTERS = """
    abs capitalize count d default dictsort e escape first float format indent int
    items join last length list lower map max min reject rejectattr replace reverse round
    safe select selectattr sort string sum title tojson trim truncate unique upper
    wordcount
    """.split()
_METHODS = frozenset("""
    capitalize casefold count endswith find get index isalnum isalpha isdigit
    islower isnumeric isspace isupper items join keys lower lstrip partition removeprefix
    removesuffix replace rfind rpartition rsplit rstrip split splitlines startswith strip
    title upper values
    """.split())

_WIDE_FIELD = re.compile(r"[%)][-+ #0-9.]{0,8}?(\*|[0-9]{3})|[%)][-+ #0-9.]{9}")

_allowance: ContextVar[list[int]] = ContextVar("fsmgen.template_allowance")


class TemplateFailed(AgentError):
    """A template is invalid, not allowed, or too costly."""


def _charge(characters: int) -> None:
    allowance = _allowance.get()
    allowance[0] -= max(characters, 0) + _OPERATION
    if allowance[0] < 0:
        raise SecurityError(f"it handles more than {MAX_CHARACTERS:,} characters")


def _size(value: object) -> int:
    if isinstance(value, jinja2.Undefined):
        return 0
    if isinstance(value, list):
        # A conversation prints shorter than it is.
        return len(repr(value))
    return len(value) * _OPERATION if isinstance(value, range) else len(str(value))


# Taking the context stops Jinja from running this while it compiles.
@jinja2.pass_context
def _charged(_: Context, value: object) -> object:
    _charge(_size(value))
    return value


def _charge_growth(name: str, subject: Any, *given: Any, **named: Any) -> None:
    """Charge beforehand for the calls whose result can be a product of their inputs."""
    arguments = [*given, *named.values()]
    if name == "replace":
        old = given[0] if given else named.get("old", "")
        _charge(str(subject).count(str(old)) * sum(map(_size, arguments)))
    elif name == "join":
        _charge(len(subject) * sum(map(_size, arguments)))
    elif name == "sum" and any(isinstance(each, list | tuple) for each in arguments):
        raise SecurityError("`sum` works only on numbers")
    elif name == "format":
        if _WIDE_FIELD.search(str(subject)):
            raise SecurityError("a format takes a width and a precision below 100")
        _charge(str(subject).count("%") * (200 + sum(map(_size, arguments))))
    elif name in ("indent", "tojson"):
        widths = (each if isinstance(each, int) else _size(each) for each in arguments)
        text = str(subject)
        lines = len(text.splitlines()) + 1 if name == "indent" else len(text) ** 2
        _charge(lines * max(widths, default=0))


class _Metering(NodeTransformer):
    def generic_visit(self, node: nodes.Node, *given: Any, **named: Any) -> nodes.Node:
        super().generic_visit(node)
        if isinstance(
            node, nodes.Extends | nodes.Include | nodes.Import | nodes.FromImport
        ):
            raise SecurityError("it cannot read other templates")
        if isinstance(node, nodes.Output):
            node.nodes = [_metered(each) for each in node.nodes]
        elif isinstance(node, nodes.For):
            node.iter = _metered(node.iter)
            node.body.insert(0, nodes.ExprStmt(_metered(nodes.Const(0))))
        elif isinstance(node, nodes.Concat | nodes.BinExpr | nodes.List | nodes.Dict):
            return _metered(node)
        elif isinstance(node, nodes.Tuple) and node.ctx == "load":
            return _metered(node)
        return node


def _metered(node: nodes.Node) -> nodes.Expr:
    return nodes.Filter(node, "_charged", [], [], None, None, lineno=node.lineno or 1)


class _Namespace(Namespace):
    def __repr__(self) -> str:
        """Its contents can grow after it has been charged for, so they never print."""
        return "<Namespace>"


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**", "%"})

    def __init__(self) -> None:
        super().__init__(undefined=jinja2.StrictUndefined, optimized=False)
        self.globals = {"range": self.globals["range"], "namespace": _Namespace}
        self.filters = {
            name: self._filter(name, self.filters[name]) for name in _FILTERS
        }
        self.filters["_charged"] = _charged

    @staticmethod
    def _filter(name: str, function: Any) -> Any:
        leading = hasattr(function, "jinja_pass_arg")

        @functools.wraps(function)
        def metered(*given: Any, **named: Any) -> object:
            arguments = list(given)
            if name == "join":
                arguments[leading] = list(arguments[leading])
            if name == "round" and any(
                _size(each) > 2 for each in [*given[1:2], named.get("precision", 0)]
            ):
                raise SecurityError("`round` takes a precision below 100")
            _charge(_size(arguments[leading]))
            _charge_growth(name, *arguments[leading:], **named)
            result = function(*arguments, **named)
            if hasattr(result, "__next__"):
                result = list(result)
            _charge(_size(result))
            return result

        return metered

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        listed = attr in _METHODS or isinstance(obj, LoopContext) or not callable(value)
        return listed and super().is_safe_attribute(obj, attr, value)

    def wrap_str_format(self, value: Any) -> None:
        """`str.format` is not listed, so it needs no safe version."""

    def call(__self, __context: Context, __obj: Any, *given: Any, **named: Any) -> Any:
        owner = getattr(__obj, "__self__", None)
        _charge(_size(owner))
        if isinstance(owner, str) and __obj.__name__ == "join":
            _charge_growth("join", given[0], owner)
        elif isinstance(owner, str):
            _charge_growth(__obj.__name__, owner, *given)
        return _charged(__context, super().call(__context, __obj, *given, **named))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if isinstance(left, int | float) and isinstance(right, int | float):
            if operator == "**" and abs(right) * _size(left) > 1000:
                raise SecurityError("a power is too large")
        elif operator == "*":
            count, repeated = (left, right) if isinstance(left, int) else (right, left)
            _charge(count * _size(repeated) if isinstance(count, int) else 0)
        elif operator == "%" and isinstance(left, str):
            _charge_growth("format", left, right)
        else:
            raise SecurityError(f"`{operator}` works only on numbers")
        return super().call_binop(context, operator, left, right)


_SANDBOX = _Sandbox()


@functools.lru_cache(maxsize=256)
def _compiled(source: str) -> tuple[jinja2.Template, frozenset[str]]:
    tree = _Metering().visit(_SANDBOX.parse(source))
    tree.set_environment(_SANDBOX)
    names = meta.find_undeclared_variables(tree)
    return _SANDBOX.from_string(tree), frozenset(names)


def variables_of(source: str) -> frozenset[str]:
    """The names that a template may read. Raises `TemplateFailed` if it is invalid."""
    try:
        return _compiled(source)[1]
    except (jinja2.TemplateError, RecursionError, SyntaxError, ValueError) as error:
        reason = getattr(error, "message", error)
        raise TemplateFailed(f"the template is refused: {reason}") from None


def render(source: str, variables: Mapping[str, object]) -> str:
    token = _allowance.set([MAX_CHARACTERS])
    try:
        return _compiled(source)[0].render(variables)
    except Exception as error:
        raise TemplateFailed(f"the template failed: {error}") from None
    finally:
        _allowance.reset(token)
