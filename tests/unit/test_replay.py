# SPDX-License-Identifier: GPL-2.0
"""Guards the replay's figures in docs/cost.md, with the records of a real checkpoint for a ring."""

import shutil
import struct

from pevdev import fuzz
from pevdev.bench import replay

RING_SIZE = 32 << 10


def ring_of_first_cpu():
    ring = b""
    for batch in fuzz.batches():
        at = fuzz.BATCH_HEADER
        while at < len(batch):
            source, size = struct.unpack_from("=Q6xH", batch, at)
            ring += batch[at + 8:at + 8 + size] if source == 0 else b""
            at += 8 + size
    return ring


def test_a_record_costs_little_more_on_1024_cpus_than_on_4(build_dir, tmp_path):
    ring = ring_of_first_cpu()
    assert len(ring) > RING_SIZE
    (tmp_path / "ring.bin").write_bytes(ring)
    shutil.copy(fuzz.CHECKPOINT / "events.bin", tmp_path)

    few, many = (replay.replay(tmp_path, cpus, RING_SIZE) for cpus in (4, 1024))

    print(f"a record: {few.each:.0f} on 4 CPUs, {many.each:.0f} on 1,024")
    assert many.samples == 256 * few.samples
    assert many.each <= replay.LIMIT * few.each
