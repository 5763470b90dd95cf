"""Why a task cannot go on."""


class TaskFailed(Exception):
    """The task ends as failed, and its owner reads the message."""


class EngineError(TaskFailed):
    """Docker cannot be reached, or refused."""
