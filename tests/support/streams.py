"""Pieces of a Chat Completions stream."""

DONE = "data: [DONE]"


def chunk(finish_reason=None, **delta):
    return {"choices": [{"delta": delta, "finish_reason": finish_reason}]}


def part(name=None, arguments=None, **more):
    return {"function": {"name": name, "arguments": arguments}, **more}
