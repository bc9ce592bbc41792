# SPDX-License-Identifier: GPL-2.0
"""Folders of history, written and read by minutes-tool."""

import json
import subprocess

SECOND = 10**9
MINUTE, HOUR, DAY = 60, 3600, 86400
NEW_YEAR = 1798761600  # 2027


def boot_id(n):
    return f"{n:032x}"


def chunk(boot, first, last, wall=NEW_YEAR, clocks=(), step=MINUTE, is_open=False):
    """
    From `first` to `last` seconds of uptime. In each second, CPU 0 switches once and CPU 1 twice,
    and web.service has one sample. Its stack tells which chunk it is from.
    """
    lines = [f"chunk {boot_id(boot)}",
             *(f"clock {since} {shown}" for since, shown in clocks or [(0, wall)]),
             "event cpu_clock ns,sampled cpu-clock", f"event switches - sched {3 * last}"]
    for start in range(first, last, step):
        n = min(start + step, last) - start
        lines += [f"slice {start} {start + n}", f"count cpu_clock ={n}",
                  f"count switches {n},{2 * n}",
                  f"sample cpu_clock web.service web 1 {n} {n} main;serve;from_{first}"]
    return "\n".join([*lines, "open" if is_open else "", "append", ""])


class Folder:
    def __init__(self, build_dir, path):
        self.tool, self.path = build_dir / "tests/minutes/minutes-tool", path

    def run(self, command, *words, text="", fast=False):
        done = subprocess.run([f"{self.tool}{'-fast' * fast}", command, self.path, *words],
                              input=text, capture_output=True, text=True, errors="surrogateescape")
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    def write(self, *texts):
        return self.run("write", text="\n".join(texts))

    def busy(self, words):
        """Returns each unit's weight."""
        rows = self.run("busy", *words.split(), fast=True).splitlines()
        return {unit: int(weight) for unit, weight in map(str.split, rows)}

    def ask(self, words="", fast=False):
        return json.loads(self.run("ask", *words.split(), fast=fast))

    def seconds(self, words=""):
        """Of chunk()'s data, on which the coverage, the counts and the samples must agree."""
        answer = self.ask(f"detail=stacks {words}")
        n = answer["covered"] // SECOND
        assert answer["weight"] == answer["samples"] == n
        assert answer["sums"].get("switches", {"per_cpu": [0, 0]})["per_cpu"] == [n, 2 * n]
        return n

    def times(self, words=""):
        """The stretches, by the wall clock."""
        return [tuple((part[end] + part["offset"]) // SECOND for end in ("start", "end"))
                for part in self.ask(words)["stretches"]]

    def boots(self):
        return [int(path.stem.split("-")[1], 16) for path in self.files()]

    def files(self):
        return sorted(self.path.glob("*.pevh"))
