# SPDX-License-Identifier: GPL-2.0
"""QEMU counts instructions only under -icount, which needs a boot of its own."""

from driving import pevctl, python, snapshot


def test_instructions_are_counted_from_the_kernels_phase_on_and_as_perf_does(boot_arm64):
    with boot_arm64(cpus=1, icount=True,
                    append="perf_persistent=instructions lockdep.prove_locking=0") as guest:
        assert pevctl(guest, "counts --phase kernel")["counts"]["instructions"] > 1e6
        now = snapshot(guest)
        assert now["RunningNs"] == now["EnabledNs"]

        inner, ours, outer = python(guest, """
            outer = perf_open(1, cpu=0, pmu=0)
            view = perf_open(event_id("instructions"), cpu=0)
            inner = perf_open(1, cpu=0, pmu=0)
            sum(range(3_000_000))
            print([read_count(fd) for fd in (inner, view, outer)])
        """)
        print(f"{inner} <= {ours} <= {outer}")
        assert 3e7 < inner <= ours <= outer < 1.1 * inner
