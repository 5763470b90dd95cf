import pytest

from approvals.base import streams


def test_a_place_is_free_again_once_its_stream_has_ended_or_never_began(settings, monkeypatch):
    settings.DEPUTY_STREAMS_PER_PERSON = 1
    monkeypatch.setattr(streams, "OPENING_SECONDS", -1)
    streams.Place(0)
    with streams.Place(0), pytest.raises(streams.TooManyStreams, match=r"\(1\)"):
        streams.Place(0)
    streams.Place(0).leave()
