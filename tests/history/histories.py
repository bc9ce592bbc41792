# SPDX-License-Identifier: GPL-2.0
"""A folder that gains a boot at a time, and real boots with something planted in them."""

import functools
import json
import random

from pevdev import judging
from recording import MS, REAL_RECORDS, boot_id, load, save, stored_name
from test_check_verdicts import EXITS, made

UNIT = "systemd-sysctl.service"


@functools.cache
def real_boots():
    """Shuffled, since their host became busier as they were taken."""
    boots = [load(path) for path in judging.records(REAL_RECORDS / "unchanged")]
    return random.Random(0).sample(boots, len(boots))


def real(n, pace=1, slower=0):
    """Every time is `pace` times as long, and UNIT takes `slower` milliseconds more."""
    def scaled(item):
        return {key: round(value * pace) if key.endswith("_ns") and value else value
                for key, value in item.items()}

    boot = real_boots()[(n - 1) % len(real_boots())]
    phases, units = list(map(scaled, boot["phases"])), list(map(scaled, boot["units"]))
    phases[-1]["end_ns"] += round(slower * MS)
    for item in units:
        if (item["name"], item["phase"]) == (UNIT, "userspace"):
            item["duration_ns"] += round(slower * MS)

    return {**boot, "boot_id": boot_id(n), "realtime_ns": (1_700_000_000 + 3600 * n) * 10**9,
            "phases": phases, "units": units, "initcalls": list(map(scaled, boot["initcalls"])),
            "profile": {}}


class History:
    def __init__(self, pevctl, home, make=made):
        self.pevctl, self.folder, self.make, self.n = pevctl, home / "boots", make, 0
        self.config = home / "conf"
        self.config.write_text("")
        self.folder.mkdir()
        self.folder.chmod(0o777)

    def put(self, boot):
        save(self.folder / stored_name(self.n), boot)

    def add(self, count, **how):
        for _ in range(count):
            self.n += 1
            self.put(self.make(self.n, **how))

    def check(self, *arguments):
        done = self.pevctl.run("check", "--json", "--config", self.config, "-D", self.folder,
                               *arguments)
        result = json.loads(done.stdout)
        assert (done.returncode, done.stderr) == (EXITS[result["verdict"]], "")
        return result

    def verdicts(self, count, **how):
        """Checks each boot as it comes. The letters are the verdicts' first."""
        letters = ""
        for _ in range(count):
            self.add(1, **how)
            letters += self.check()["verdict"][0]
        return letters

    def accept(self, *arguments):
        return self.pevctl.json("accept", "-D", self.folder, *arguments)
