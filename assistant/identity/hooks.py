"""The one way in which identity calls upward. Settings name the functions, and one that fails raises."""

from django.conf import settings
from django.utils.module_loading import import_string

from assistant.identity.models import User


def connected(user: User, provider: str, for_run: str) -> None:
    """`for_run` is the run whose connect link the person followed, if that link named one."""
    for path in settings.DEPUTY_AFTER_CONNECTING:
        import_string(path)(user, provider, for_run)


def offboarded(user: User, by: User | None) -> None:
    """Every step is tried, whatever the others do. Each can be repeated, by offboarding again."""
    errors = []
    for path in settings.DEPUTY_AFTER_OFFBOARDING:
        try:
            import_string(path)(user, by)
        except Exception as error:
            error.add_note(f"In {path}")
            errors.append(error)
    if errors:
        raise ExceptionGroup(f"{user.username} is shut out, but some of their work goes on. Offboard again.", errors)
