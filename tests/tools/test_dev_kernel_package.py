# SPDX-License-Identifier: GPL-2.0
"""What ./dev kernel-package does to the user's configuration."""

import pytest

from pevdev import kernelpackage
from pevdev.kbuild import parse_config
from pevdev.ui import DevError


def adapted(text, debug_info=True):
    return parse_config(kernelpackage.adapt(text, debug_info))


def test_a_distributions_keys_are_dropped_and_the_users_own_are_kept(tmp_path):
    (tmp_path / "key.pem").touch()
    options = adapted(f'CONFIG_MODULE_SIG_KEY="{tmp_path}/key.pem"\n'
                      'CONFIG_SYSTEM_TRUSTED_KEYS="debian/certs/debian-uefi-certs.pem"\n')
    assert options["CONFIG_MODULE_SIG_KEY"] == f'"{tmp_path}/key.pem"'
    assert options["CONFIG_SYSTEM_TRUSTED_KEYS"] == '""'


def test_the_patches_are_turned_on_and_debug_info_is_off_only_if_asked():
    config = "CONFIG_DEBUG_INFO_DWARF5=y\nCONFIG_EXT4_FS=m\n# CONFIG_KASAN is not set\n"
    assert adapted(config).items() >= (parse_config(config) | kernelpackage.PATCHED).items()
    assert adapted(config, debug_info=False)["CONFIG_DEBUG_INFO_DWARF5"] == "n"


def test_a_file_that_is_no_configuration_is_refused_before_any_work(tmp_path):
    (tmp_path / "config.gz").write_bytes(b"\x1f\x8b\x08\xff")
    with pytest.raises(DevError, match="uncompressed"):
        kernelpackage.build(kernelpackage.Request(tmp_path / "config.gz"), tmp_path / "out")
