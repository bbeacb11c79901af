"""The errors that the library, the service and the clients share."""


class GittinsError(Exception):
    """Base of every error raised on purpose. `field` names the input at fault, where there is one."""

    code = "error"
    status = 500

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message, field)
        self.message = message
        self.field = field

    def __str__(self) -> str:
        return f"{self.field}: {self.message}" if self.field else self.message


class InputError(GittinsError, ValueError):
    """An argument, request or file is wrong."""

    code = "invalid"
    status = 422


class LimitError(InputError):
    """The input is well formed, but lies past a stated limit."""

    code = "limit"


class TableError(GittinsError):
    """A table file is missing, damaged or of a newer format."""

    code = "table"


class AuthError(GittinsError):
    """The key is missing or wrong."""

    code = "unauthorized"
    status = 401


class ForbiddenError(AuthError):
    """The caller may not do this."""

    code = "forbidden"
    status = 403


class NotFoundError(GittinsError):
    """There is no such campaign or route."""

    code = "not_found"
    status = 404


class ConflictError(GittinsError):
    """The request clashes with what is stored."""

    code = "conflict"
    status = 409


class StaleError(ConflictError):
    """An edit was meant for settings that have changed since they were read."""

    code = "stale"
    status = 412


class UnavailableError(GittinsError):
    """The service is busy or away, or its store is. The same call may succeed later."""

    code = "unavailable"
    status = 503
