"""`make chaos`: the fault run. It prints the tables in docs/reference/faults.md, and fails on any fault."""

import argparse
import os
import shutil
import signal
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.chaos.run import fault_run
from tests.chaos.takeover import ALLOWANCE_SECONDS
from tests.chaos.trouble import SITUATIONS
from tests.support.services import missing_services

# `spacing` is in approved actions from one kill to the next. Embedded, each kill takes everything down.
MODES = {
    "Scaled": {"scaled": True, "actions": 500, "spacing": (5, 25)},
    "Embedded": {"scaled": False, "actions": 150, "spacing": (20, 70)},
}
KILLED = {"web": "web", "worker": "worker", "serve": "`serve`"}


def column(report):
    kills = Counter(name.split()[0] for name in report.kills.elements())
    return {
        "Kills": ", ".join(f"{KILLED.get(name, name)} {count}" for name, count in sorted(kills.items())),
        **{name: f"{count:,}" for name, count in report.figures.items()},
        **{name: f"**{len(cases)}**" for name, cases in report.faults.items()},
        "From a kill until its last run goes on": f"{max(report.takeovers):.1f} s",
        "Duration": f"{report.seconds:.0f} s",
    }


def trouble_column(report):
    def cell(result):
        served = len(result.seconds) - len(result.late)
        ending = "; it ended wrongly" if result.fault else ""
        return f"**{served} of {len(result.seconds)}**, the last in {max(result.seconds, default=0):.1f} s{ending}"

    return {name: cell(report.troubles[name]) if name in report.troubles else "" for name in SITUATIONS}


def table(reports, column):
    columns = [column(report) for report in reports.values()]
    rows = [["", *reports], ["---"] * (len(reports) + 1), *([name, *(c[name] for c in columns)] for name in columns[0])]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def failures(report, actions, lease):
    yield from (f"{name}: {cases[:10]}" for name, cases in report.faults.items() if cases)
    for name, result in report.troubles.items():
        if result.late:
            yield f"{name}, and others had to wait: {result.late}"
        if result.fault:
            yield f"{name}, and that ended wrongly: {result.fault}"
    if report.figures["Approved actions"] < actions:
        yield f"Fewer than {actions} actions were approved."
    if max(report.takeovers) > lease + ALLOWANCE_SECONDS:
        yield f"A run stood still for longer than the lease plus {ALLOWANCE_SECONDS} s."


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    parser.add_argument("--mode", choices=[mode.lower() for mode in MODES], help="by default, both")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--actions", type=int, help="how many are approved; by default, 500 scaled and 150 embedded")
    parser.add_argument("--people", type=int, default=32)
    parser.add_argument("--lease", type=int, default=5, help="DEPUTY_LEASE_SECONDS")
    parser.add_argument("--keep", action="store_true", help="keep the logs even if nothing failed")
    options = parser.parse_args()
    if options.mode != "embedded" and (missing := missing_services()):
        sys.exit(f"The scaled run needs {missing}. Install that, or pass --mode embedded.")
    for name in [name for name in os.environ if name.startswith("DEPUTY_")]:
        del os.environ[name]  # Nothing of a real installation's may reach this one.
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that what it started is ended too.

    folder, reports, failed = Path(tempfile.mkdtemp(prefix="deputy-chaos-")), {}, []
    chosen = {
        name: value for name in ("seed", "actions", "people", "lease") if (value := vars(options)[name]) is not None
    }
    for mode, usual in MODES.items():
        if options.mode in (None, mode.lower()):
            print(f"{mode}: running, with logs in {folder}", file=sys.stderr)
            settings = usual | chosen
            reports[mode] = fault_run(folder / mode.lower(), **settings, takeovers=True, troubles=True)
            failed += [f"{mode}: {line}" for line in failures(reports[mode], settings["actions"], options.lease)]
    print(f"Seed {options.seed}, {options.people} people, a lease of {options.lease} s.\n\n{table(reports, column)}")
    print(f"\nOthers who were served during one person's trouble:\n\n{table(reports, trouble_column)}")
    if failed:
        sys.exit("\n".join(["", *failed, f"The logs are kept in {folder}."]))
    if not options.keep:
        shutil.rmtree(folder)


if __name__ == "__main__":
    main()
