"""One invalid transition, for mypy to reject."""

from generated import fetcher

loading, effects = fetcher.start().fetch("https://example.org")
loading.retry()
