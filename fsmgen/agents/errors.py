"""What can go wrong with a model or a search service. No message holds a key.

A spec tells them apart by class name: `on ask.failed if event.error == "RateLimited"`.
"""

from __future__ import annotations


class AgentError(Exception):
    """The base of every error in this package."""


class NotConfigured(AgentError):
    """A setting is missing or malformed."""


class BudgetExceeded(AgentError):
    """The call would not fit in the token budget, and was not made."""


class DeadlineExceeded(AgentError):
    """The call's time ran out."""


class ToolError(AgentError):
    """Raised by a tool, to tell the model why it has no result."""


class ServiceError(AgentError):
    """The server did not give what was asked. `status` is None without an HTTP one."""

    def __init__(
        self,
        message: str,
        status: int | None = None,
        *,
        temporary: bool = False,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.temporary = temporary
        self.retry_after = retry_after


class AuthenticationFailed(ServiceError):
    """The key is missing, wrong, or not allowed to do this."""


class RateLimited(ServiceError):
    """Too many requests; `retry_after` is the server's hint, in seconds."""


class QuotaExhausted(ServiceError):
    """The account is out of credit. Waiting does not help."""


class ContextTooLong(ServiceError):
    """The prompt does not fit in the model's context."""


class Unavailable(ServiceError):
    """The server cannot be reached, failed, or broke off its answer."""


class InvalidOutput(AgentError):
    """The model answered, but with nothing usable."""


class CutOff(InvalidOutput):
    """The token limit ended the answer before it was usable."""


class Declined(InvalidOutput):
    """The model, or a content filter, refused to answer."""


class TooManyRounds(InvalidOutput):
    """The model still called tools after its last round."""
