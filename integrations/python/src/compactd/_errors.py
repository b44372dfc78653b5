class CompactError(Exception):
    """The base of this package's errors."""


class InvalidRequest(CompactError):
    """The request, or the transcript in it, is at fault. The text names the place."""


class JobFailed(CompactError):
    """A worker could not do the job. The text is the result's reason."""

    @property
    def code(self) -> str:
        """The stable part of the reason, such as `storage_full`."""
        return str(self).partition(":")[0]


class Unreachable(CompactError):
    """There is no connection to NATS."""


class PermissionDenied(CompactError):
    """NATS refused the login, or refused this user a subject."""


class NoWorker(CompactError):
    """Nothing is there to take the request."""


class QueueFull(CompactError):
    """The job was not accepted. It may be later."""


class StorageFull(QueueFull):
    """The job was not accepted, for lack of storage."""


class TimedOut(CompactError, TimeoutError):
    """No answer came in time."""


class NotArchived(CompactError):
    """The transcript names no archive to search."""


class Expired(CompactError):
    """This tenant's archive does not have the text."""
