# SPDX-License-Identifier: GPL-2.0
"""What is too large to read leaves frames unnamed, and the export whole."""

import os
import resource
import subprocess

from exporting import KERNEL, MODULE, Object, Request, run
from test_export_kernel import BASE, FOLDER, KALLSYMS


def test_a_vast_kallsyms_is_not_read(pevd):
    pevd.put("proc/kallsyms", KALLSYMS)
    os.truncate(pevd.root / "proc/kallsyms", 1 << 32)
    request = pevd.encode(Request().add([(Object(KERNEL), BASE)]))
    folded = run(pevd.worker, "profile", "folded", input=request, env=pevd.env,
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (128 << 20,) * 2))
    assert folded == b"task;[kernel]+%#x 1\n" % BASE


def test_a_module_that_unpacks_to_gigabytes_is_given_up(pevd):
    # zstd's magic number, a frame of unknown size, and blocks that repeat one byte 128 Ki times.
    block = (128 << 10 << 3 | 2).to_bytes(3, "little") + b"x"
    pevd.put(f"{FOLDER}/m.ko.zst", b"\x28\xb5\x2f\xfd\x00\x58" + block * 32768)
    request = pevd.encode(Request().add([(Object(MODULE, "m", "ab" * 20), 1)]))

    with subprocess.Popen([pevd.worker, "profile", "folded"], env=pevd.env, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as worker:
        worker.stdin.write(request)
        worker.stdin.close()
        assert worker.stdout.read() == b"task;[m]+0x1 1\n"
        assert 256 << 10 < os.wait4(worker.pid, 0)[2].ru_maxrss < 1 << 20
