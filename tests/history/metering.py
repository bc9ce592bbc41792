# SPDX-License-Identifier: GPL-2.0
"""What a run of pevctl costs."""

import subprocess
import sys

# In a small process, for a child's peak memory begins as its parent's.
METER = """
import resource, subprocess, sys
subprocess.call(sys.argv[1:])
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, file=sys.stderr)
"""


def measure(pevctl, *arguments):
    """The output, CPU seconds and peak megabytes."""
    done = subprocess.run([sys.executable, "-c", METER, pevctl.path, *arguments],
                          env=pevctl.env, capture_output=True, text=True, check=True)
    *messages, cost = done.stderr.splitlines()
    assert done.stdout, messages
    return done.stdout, *map(float, cost.split())
