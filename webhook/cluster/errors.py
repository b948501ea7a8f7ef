"""How a request to the API server can fail."""

from webhook.errors import UsageError
from webhook.kube.values import Object, dig, integer

# The most that the API server's flow control asks for.
LONGEST_RETRY_SECONDS = 32


class ClusterError(UsageError):
    """A request that was refused, or with `status` 0, not answered."""

    def __init__(self, message: str, status: int = 0, body: Object | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.body = body or {}
        # The seconds that the server asks us to wait. A watch's last event has them only in its body.
        self.retry_after: float = min(
            integer(dig(body, "details", "retryAfterSeconds")) or 0, LONGEST_RETRY_SECONDS
        )


class OverMemoryLimit(ClusterError):
    """What was read would take more memory than `serve` has for it."""

    def __init__(self) -> None:
        super().__init__("the objects are too large to hold")
