# SPDX-License-Identifier: GPL-2.0
"""User stacks on arm64. Only Debian's kernel has BPF and pointer authentication."""

import pytest

from driving import folded
from pevdev import kernel
from test_unwind import CHAIN, START, Go, Samples, Secrets, Sleeps, assert_all_match, only, run_as
from unwinding import booted


class TestPatched(Go, Samples):
    @pytest.fixture(scope="class")
    def machine(self, boot_any, build_dir, tmp_path_factory):
        with booted(boot_any, build_dir, tmp_path_factory.mktemp("unwind"),
                    kernel.ARM64_FLAVOUR) as machine:
            yield machine


class TestStock(Secrets, Sleeps, Samples):
    @pytest.fixture(scope="class")
    def machine(self, boot_any, build_dir, tmp_path_factory):
        with booted(boot_any, build_dir, tmp_path_factory.mktemp("unwind"), kernel.ARM64_STOCK,
                    qemu_args=["-cpu", "max,pauth-impdef=on,sve=off,sme=off"]) as machine:
            yield machine

    @pytest.mark.parametrize("build", ["signed", "signed-b"])
    def test_signed_return_addresses_are_followed(self, machine, build):
        assert "paca" in machine.run("grep Features /proc/cpuinfo").stdout.split()
        run_as(machine, {build: f"{build} chain 200"})
        assert_all_match(only(folded(machine.guest, "--phase runtime"), build),
                         f"{START};{CHAIN};(spin|nap)")
