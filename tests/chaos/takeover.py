"""How long the runs of a killed worker stand still, with nothing else wrong."""

import time

from tests.support.services import wait_until

ALLOWANCE_SECONDS = 5  # Beyond the lease.


def measure(deployment, people, victim):
    """Kill it while the model is in mid-answer to everyone. Gives the seconds until its last run asks again.

    Scaled, the other worker takes over. Embedded, the process is started again at once, and that time counts.
    """
    stand_ins, process = deployment.stand_ins, deployment.processes[victim]
    stand_ins.pondered.clear()
    stand_ins.done_pondering.clear()
    runs = []
    for person in people:
        person.begin_conversation()
        runs.append(person.say(f"Ponder {person.new_name()}", wait=False)["run_id"])
    wait_until(lambda: len(stand_ins.pondered) >= len(people), what="the model to be asked")
    process.kill()
    killed = time.monotonic()
    stand_ins.done_pondering.set()
    if not deployment.scaled:
        process.start()
    for person, run_id in zip(people, runs, strict=True):
        person.poll(run_id)
    if deployment.scaled:
        process.start()
    again = [at - killed for _name, at in stand_ins.pondered if at > killed]
    assert again, f"{victim} held none of the {len(people)} runs"
    return max(again)
