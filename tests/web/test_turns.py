import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from assistant.web import turns


def serve(count, view):
    """The numbers of `count` requests that come at once, in the order in which they are answered."""

    async def burst():
        answered = []

        async def application(scope, receive, send):
            await view(scope["number"])
            await send(scope["number"])

        async def send(number):
            answered.append(number)

        server = turns.Turns(application)
        async with asyncio.timeout(60):
            requests = (server({"number": number}, None, send) for number in range(count))
            await asyncio.gather(*requests, return_exceptions=True)
        return answered

    with ThreadPoolExecutor(1) as pool:  # Playwright may have an event loop running in this thread.
        return pool.submit(asyncio.run, burst()).result()


def test_a_burst_is_served_two_at_a_time_and_in_order(monkeypatch):
    monkeypatch.setattr(turns, "LONGEST_TURN", 600)
    monkeypatch.setattr(turns, "LONGEST_WAIT", 600)
    inside, crowds = set(), []

    async def view(number):
        inside.add(number)
        await asyncio.sleep(0)
        crowds.append(len(inside))
        inside.remove(number)

    assert (serve(20, view), max(crowds)) == (list(range(20)), 2)


@pytest.mark.parametrize(("turn", "wait"), [(0.01, 600), (600, 0.01)])
def test_requests_that_hang_keep_no_other_out(monkeypatch, turn, wait):
    monkeypatch.setattr(turns, "LONGEST_TURN", turn)
    monkeypatch.setattr(turns, "LONGEST_WAIT", wait)
    last_came = asyncio.Event()

    async def view(number):
        if number == 9:
            last_came.set()
        await last_came.wait()

    assert sorted(serve(10, view)) == list(range(10))


def test_a_request_that_breaks_gives_up_its_turn(monkeypatch):
    monkeypatch.setattr(turns, "LONGEST_TURN", 600)
    monkeypatch.setattr(turns, "LONGEST_WAIT", 600)

    async def view(number):
        if number < 5:
            raise ValueError

    assert serve(6, view) == [5]
