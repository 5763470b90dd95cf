"""Telling the model, in an error, how to call again."""

from approvals.base.phrases import told_as

CALL_AGAIN = "\nCall again with "  # What follows it in an error is for the model alone.


def with_advice(cause: str, advice: str) -> str:
    """An error, and how to call again. People read only the cause."""
    return told_as(cause, f"{cause}{CALL_AGAIN}{advice}")


def for_people(error: str) -> str:
    return error.partition(CALL_AGAIN)[0]
