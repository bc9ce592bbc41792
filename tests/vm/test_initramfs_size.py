# SPDX-License-Identifier: GPL-2.0
"""What pevd adds to the guest's initramfs. No guest is booted."""

import pytest

from pevdev import image
from pevdev.bench import initramfs, meter


@pytest.mark.background
def test_pevd_with_its_libraries_adds_at_most_one_and_a_half_mib_packed(boot_any):
    with_pevd = boot_any.image_for("patched", image.Setup())
    share = initramfs.measure(with_pevd, boot_any.image_for("patched", meter.NO_PEVD))

    print(share)
    assert (with_pevd.folder / "initrd/usr/libexec/pevd/pevd-worker").samefile(
        with_pevd.folder / "initrd/usr/bin/pevctl")
    assert 0 < share.packed <= 1.5 * 2**20
