import re
from pathlib import Path

import pytest

from assistant.agent import actions
from assistant.chat import states
from assistant.chat.models import Run


def test_a_move_is_judged_by_the_stored_state_and_not_by_a_stale_copy(alice, queue):
    stale = actions.send_message(alice, "Hello")
    actions.stop(Run.objects.get())
    with pytest.raises(states.IllegalMove, match="only from queued"):
        states.move(stale, states.RunStatus.RUNNING)
    assert Run.objects.get().status == "cancelled"


def test_the_manual_draws_every_move_and_no_other():
    manual = (Path(__file__).parents[2] / "docs/development/architecture.md").read_text()
    drawn = [
        set(re.findall(r"(\w+) --> (\w+): (.+)", diagram))
        for diagram in re.findall(r"stateDiagram-v2(.*?)```", manual, re.S)
    ]
    assert drawn == [
        {(source, target, when) for source, targets in moves.items() for target, when in targets.items()}
        for moves in (states.RUN_MOVES, states.CALL_MOVES)
    ]
