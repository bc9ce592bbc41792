# SPDX-License-Identifier: GPL-2.0
"""What each command prints for the real records, as digests.

    python3 tests/history/outputs.py PEVCTL >tests/fixtures/outputs.txt
    python3 tests/history/outputs.py PEVCTL WORDS...

The first saves them. The second prints the text behind one digest, to compare two builds by.
"""

import gzip
import hashlib
import json
import re
import subprocess
import sys
from pathlib import Path

RECORDS = Path(__file__).parent.parent / "fixtures/records-v1"
SAVED = RECORDS.parent / "outputs.txt"
WITH_STACKS = 100_000  # bytes

OF_EACH = ["blame @", "blame @ --json", "counts --per-cpu -b @", "counts --per-cpu --json -b @",
           "diff PREVIOUS @", "diff --json PREVIOUS @"]
OF_STACKS = ["events -b @", "events --json -b @", "profile -b @", "profile --event off_cpu -b @"]
OF_FIRST = [
    "blame @ --phase userspace --limit 3", "counts --phase initrd sched_switch -b @",
    "functions -b @", "events initcall_start -b @", "profile --json --phase kernel -b @",
    "profile --unit systemd-udevd --cpu 1 -b @", "profile --format pprof -b @",
    "profile --format perf -b @", "profile --format svg -b @", "diff --limit 2 PREVIOUS @",
]
OF_FOLDERS = ["boots -D @", "boots --json -D @", "check --json @"]
OF_CAUSES = [
    "check --baseline unchanged @", "check --json --baseline unchanged @",
    "check --format junit --baseline unchanged @", "check --format tap --baseline unchanged @",
    "check --json -D unchanged @", "report -o - --baseline unchanged @",
]


def commands():
    """A record is FOLDER/NUMBER, whatever its file is called."""
    previous = "unchanged/00000020"
    for folder in sorted(RECORDS.iterdir()):
        for n, path in enumerate(sorted(folder.iterdir())):
            name = f"{folder.name}/{path.name[:8]}"
            for words in OF_EACH + OF_STACKS * (path.stat().st_size > WITH_STACKS) + OF_FIRST * (
                    n == 0):
                yield words.replace("@", name).replace("PREVIOUS", previous)
            previous = name
        for words in OF_FOLDERS + OF_CAUSES * (folder.name != "unchanged"):
            yield words.replace("@", folder.name)
    yield from (f"check --json -D unchanged {n}" for n in range(3, 41, 3))
    yield "report -o - unchanged"


def output(pevctl, folder, command):
    """The exit status, stderr and stdout. Neither the order of keys nor a file's suffix counts."""
    words = [str(next(folder.glob(f"{word}-*")).relative_to(folder)) if "/" in word else word
             for word in command.split()]
    done = subprocess.run([pevctl, *words], cwd=folder, capture_output=True,
                          env={"TZ": "UTC", "PEVD_SYSROOT": ".", "PEVD_SETTINGS_ROOT": "."})
    out = gzip.decompress(done.stdout) if "pprof" in words else done.stdout
    if out and words[0] == "report":
        out = re.search(rb'type="application/json"[^>]*>(.*?)</script>', out, re.S)[1]
    if out and (words[0] == "report" or "--json" in words):
        out = json.dumps(json.loads(out), indent=1, sort_keys=True).encode()
    return re.sub(rb"\.json\.gz|\.tar\b", b"", b"%d\n%s%s" % (done.returncode, done.stderr, out))


def digest(pevctl, folder, command):
    return hashlib.sha256(output(pevctl, folder, command)).hexdigest()[:12]


def saved():
    return dict(line.split(" ", 1)[::-1] for line in SAVED.read_text().splitlines())


if __name__ == "__main__":
    program = Path(sys.argv[1]).resolve()
    if sys.argv[2:]:
        sys.stdout.buffer.write(output(program, RECORDS, " ".join(sys.argv[2:])))
    else:
        for line in commands():
            print(digest(program, RECORDS, line), line)
