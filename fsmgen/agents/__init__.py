"""Language models as tasks: their output is validated data, and only a spec acts on it."""

from fsmgen.agents.budget import Budget, Price, Usage, cost
from fsmgen.agents.cache import Question, SemanticCache
from fsmgen.agents.client import Reply
from fsmgen.agents.errors import (
    AgentError,
    AuthenticationFailed,
    BudgetExceeded,
    ContextTooLong,
    CutOff,
    DeadlineExceeded,
    Declined,
    InvalidOutput,
    NotConfigured,
    QuotaExhausted,
    RateLimited,
    ServiceError,
    ToolError,
    TooManyRounds,
    Unavailable,
)
from fsmgen.agents.messages import (
    FunctionCall,
    Message,
    ToolCall,
    estimate_tokens,
    trim,
)
from fsmgen.agents.model import AsyncModel, Model
from fsmgen.agents.search import SearchResult, Searxng, Serper, Wikipedia, google
from fsmgen.agents.tools import Tool

__all__ = [
    "AgentError",
    "AsyncModel",
    "AuthenticationFailed",
    "Budget",
    "BudgetExceeded",
    "ContextTooLong",
    "CutOff",
    "DeadlineExceeded",
    "Declined",
    "FunctionCall",
    "InvalidOutput",
    "Message",
    "Model",
    "NotConfigured",
    "Price",
    "Question",
    "QuotaExhausted",
    "RateLimited",
    "Reply",
    "SearchResult",
    "Searxng",
    "SemanticCache",
    "Serper",
    "ServiceError",
    "TooManyRounds",
    "Tool",
    "ToolCall",
    "ToolError",
    "Unavailable",
    "Usage",
    "Wikipedia",
    "cost",
    "estimate_tokens",
    "google",
    "trim",
]
