# SPDX-License-Identifier: GPL-2.0
"""Real boots with a made-up table of causes, and how often the check finds a sleep in them.

    PYTHONPATH=tools python3 tests/history/causes.py PEVCTL

That prints the figures of docs/accuracy.md.
"""

import functools
import random
import sys
import tempfile
from pathlib import Path

import histories
from pevdev import judging, planted
from recording import MS, REAL_RECORDS, load, ns, save, stored_name

# Its time has a median of 548 ms and a standard deviation of 200 ms.
UNIT = "systemd-user-sessions.service"
SCRIPT = "/usr/local/bin/settle"


def cause(name, asleep, kind="command", unit=None, phase="userspace", time=0, text=None):
    return {"name": name, "kind": kind, "unit": unit, "phase": phase, "time_ns": ns(time),
            "saving_ns": ns(time), "asleep_ns": ns(asleep), "text": text}


def usual_causes(boot, chance):
    """About 130 rows, in another order in each boot."""
    def row(name, asleep, kind, **more):
        return cause(name, asleep if asleep >= 1 else 0, kind, **more,
                     time=chance.choice([0, 0, max(asleep, 0) + 20 * chance.random()]),
                     text=f"The boot waited {asleep:.0f} ms for {name}, which slept meanwhile.")

    rows = []
    for i, item in enumerate(boot["units"]):
        usual = random.Random(item["name"]).choice([0, 2, 10, 50])
        where = {"unit": item["name"], "phase": item["phase"]}
        rows += [row(f"/usr/bin/{item['name']}", usual + chance.gauss(0, 3), "command", **where),
                 row("vda", (5 + 2 * usual) * chance.lognormvariate(0, 0.5), "disk", **where)]
    rows += [row(f"driver{i}", 5 * i + chance.gauss(0, 3), "driver", phase="kernel")
             for i in range(20)]
    # A poll that now and then needs another round.
    rows += [row(f"helper{i}", 100 * (chance.random() < 0.05 * (i + 1)), "helper")
             for i in range(6)]
    chance.shuffle(rows)
    return [item for item in rows if item["asleep_ns"] or item["time_ns"]]


def real(n, sleep=0, table=True, seed=0):
    """UNIT runs SCRIPT, which sleeps for so many milliseconds, and the boot waits for it."""
    boot, chance = histories.real(n), random.Random(f"{seed} {n}")
    rows = usual_causes(boot, chance)
    if sleep:
        sleep += chance.uniform(0, 4)
        rows.append(cause(SCRIPT, sleep, unit=UNIT, time=sleep, text="It sleeps in a loop."))
        boot["phases"][-1]["end_ns"] += round(sleep * MS)
        for item in boot["units"]:
            if item["name"] == UNIT:
                item["duration_ns"] += round(sleep * MS)

    return {**boot, "recorded": [], **({"causes": rows} if table else {})}


class Draws:
    """Checks of three of the 40 boots against 20 others."""

    def __init__(self, pevctl, folder):
        self.pevctl, self.folder = pevctl, folder

    @functools.cache
    def path(self, n, sleep, table, seed):
        return save(self.folder / f"{sleep}-{table}-{seed}" / stored_name(n),
                    real(n, sleep, table, seed))

    def check(self, count, sleep=0, table=True, n_old=0, seed=0):
        """The first `n_old` of each baseline have no table."""
        return judging.check_all(self.pevctl, [
            ([self.path(n, 0, table and i >= n_old, seed) for i, n in enumerate(baseline)],
             [self.path(n, sleep, table, seed) for n in candidates])
            for baseline, candidates in judging.random_splits(range(1, 41), count)])


def alarms(results):
    return sum(result["verdict"] == "regression" for result in results)


def caught(results):
    return sum(result["verdict"] == "regression" and result["findings"][0]["culprit"] == UNIT
               for result in results)


def planted_right(draws, case, table):
    """A planted fault that has no row of its own, among the noise of all the other rows."""
    def path(record):
        boot = {**load(record), "recorded": []}
        rows = {"causes": usual_causes(boot, random.Random(record.name))} if table else {}
        return save(draws.folder / f"planted-{table}" / record.name, {**boot, **rows})

    unchanged, slow = ([path(record) for record in judging.records(REAL_RECORDS / name)]
                       for name in ("unchanged", case.name))
    results = judging.check_all(
        draws.pevctl, [(baseline, slow) for baseline, _ in judging.random_splits(unchanged, 20)])
    return sum(not case.faults(result) for result in results)


def measure(draws):
    for table in (False, True):
        print("with the table" if table else "without the table")
        print("  caught, of 200:", caught(draws.check(200, 200, table)))
        print("  false alarms, of 1000:", alarms(draws.check(1000, 0, table)))
        print("  planted and right, of 20:",
              {case.name: planted_right(draws, case, table) for case in planted.CASES})
        verdicts = "".join(
            judging.follow(draws.pevctl, [draws.path(n, 0, table, seed % 3 * table) for n in
                                          random.Random(seed).sample(range(1, 41), 40)])
            for seed in range(30))
        print("  in 30 histories:", {letter: verdicts.count(letter) for letter in "pir"})
    print("false alarms, of 1000, if 8 of 20 have no table:", alarms(draws.check(1000, n_old=8)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure(Draws(Path(sys.argv[1]).resolve(), Path(scratch)))
