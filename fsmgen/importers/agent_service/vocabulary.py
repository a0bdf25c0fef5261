"""What an imported spec may use: the allow-lists, and the declarations behind them."""

from __future__ import annotations

import builtins
import typing

from fsmgen.agents.messages import Role
from fsmgen.importers.agent_service.expressions import Kind
from fsmgen.model import names

ROLES = typing.get_args(Role)

TOOLS = {
    "internal.google_search": "google_search",
    "internal.WikipediaSearch": "wikipedia_search",
}

RETRIED_ERRORS = {
    "Exception": "AgentError",
    "SGPClientError": "ServiceError",
    "APITimeoutError": "DeadlineExceeded",
    "InternalServerError": "Unavailable",
    "RateLimitError": "RateLimited",
}

INPUT_KINDS = {
    **dict.fromkeys(
        "string ShortText SentenceText ParagraphText ArtifactId KnowledgeBaseId".split(),
        Kind.TEXT,
    ),
    **dict.fromkeys(
        "array object unknown ArtifactIds KnowledgeBaseIds".split(), Kind.DATA
    ),
    "integer": Kind.INTEGER,
    "number": Kind.NUMBER,
    "boolean": Kind.FLAG,
    "Message": Kind.MESSAGE,
    "Messages": Kind.MESSAGES,
}

# Each task is a method of fsmgen.agents.nodes.Nodes.
TASKS = {
    "tool_generation": ("messages: list[Message], how: Generation", Kind.MESSAGES),
    "generation": ("prompt: str, how: Generation", Kind.TEXT),
    "get_message": ("messages: list[Message], index: int", Kind.MESSAGE),
    "jinja": (
        "template: str, variables: dict[str, Any], transformations: dict[str, str]",
        Kind.TEXT,
    ),
    "parse_json": ("text: str", Kind.DATA),
    "to_integer": ("text: str", Kind.INTEGER),
    "check_size": ("value: Any", Kind.INTEGER),
}

ACTIONS = {
    "reply": "text: str",
    "report_failure": "node: str, error: str, message: str",
}

IMPORTS = {
    "typing": ["Any", "Literal"],
    "fsmgen.agents.messages": ["Message", "trim"],
    "fsmgen.agents.nodes": ["Generation", "Retry"],
    "fsmgen.agents.values": """
        add alternate as_list as_messages as_text contains content_of get greater_than
        has_duplicates insert_messages length less_than plain
        """.split(),
}

# Every turn copies the history, so its length is bounded as well as its size.
HISTORY_LIMITS = """\
# A conversation forgets its oldest turns beyond either limit.
const HISTORY_TOKENS = 16000
const HISTORY_MESSAGES = 300"""

_ALL = [
    *names.API,
    *names.CONTROL_EFFECTS,
    *dir(builtins),
    *(name for imported in IMPORTS.values() for name in imported),
    *"None True False HISTORY_TOKENS HISTORY_MESSAGES".split(),
]
TAKEN_BY_CLASSES = [name for name in _ALL if name[0].isupper()]
TAKEN_BY_VALUES = [
    *(names.API - {name for name in names.API if name[0].isupper()}),
    *names.NEEDED_BUILTINS,
    *names.PURE_BUILTINS,
    *TASKS,
    *ACTIONS,
    *IMPORTS["fsmgen.agents.values"],
    *"trim history_tokens history_messages context event effect state self".split(),
]
