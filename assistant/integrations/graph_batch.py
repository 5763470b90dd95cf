"""Many Graph requests in few. The outer answer is 200, and each request has a status of its own, in any order."""

import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel

from approvals.base.long_calls import long_call
from assistant.identity.client import Api, Verbatim
from assistant.integrations import graph
from assistant.integrations.replies import parse

K = TypeVar("K")

SIZE = 20
PATIENCE_SECONDS = 30  # For all the pauses that one call is asked for.
THROTTLED, UNANSWERED = 429, 504


class Request(NamedTuple):
    method: str
    url: str  # Below the API's root, and escaped.
    body: Any = None


class Answer(BaseModel):
    id: str = ""
    status: int
    headers: dict[str, str] = {}
    body: Any = None

    @property
    def pause(self) -> float:
        asked = next((value for name, value in self.headers.items() if name.lower() == "retry-after"), "")
        return max(float(asked), 0.1) if asked.isdecimal() else 2


class Answers(BaseModel):
    responses: list[Answer]


def send(api: Api, requests: Mapping[K, Request]) -> Iterator[dict[K, Answer]]:
    """The answers, a batch at a time. What is throttled is sent again while patience lasts, and then given as that."""
    waiting, patience = list(requests), float(PATIENCE_SECONDS)
    while batch := waiting[:SIZE]:
        answers = dict(zip(batch, _exchange(api, [requests[key] for key in batch]), strict=True))
        throttled = [key for key in batch if answers[key].status == THROTTLED]
        waiting = throttled + waiting[SIZE:]
        yield {key: answer for key, answer in answers.items() if key not in throttled}
        if throttled:
            if (patience := patience - (pause := max(answers[key].pause for key in throttled))) < 0:
                yield dict.fromkeys(waiting, Answer(status=THROTTLED))
                return
            with long_call():
                time.sleep(pause)


def read(api: Api, urls: Mapping[K, str]) -> dict[K, Answer]:
    batches = send(api, {key: Request("GET", url) for key, url in urls.items()})
    return {key: answer for batch in batches for key, answer in batch.items()}


def _exchange(api: Api, requests: list[Request]) -> list[Answer]:
    entries = [
        {"id": str(place), "method": each.method, "url": each.url, "headers": graph.HEADERS}
        | (
            {}
            if each.body is None
            else {"body": each.body, "headers": graph.HEADERS | {"Content-Type": "application/json"}}
        )
        for place, each in enumerate(requests)
    ]
    ask = api.query if all(each.method == "GET" for each in requests) else api.post
    data = ask(Verbatim("$batch"), json={"requests": entries}) or {"responses": []}
    by_id = {answer.id: answer for answer in parse(Answers, data, graph.SERVICE).responses}
    return [by_id.get(str(place), Answer(status=UNANSWERED)) for place in range(len(requests))]
