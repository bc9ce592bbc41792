# SPDX-License-Identifier: GPL-2.0
"""A boot under lockdown=confidentiality, which only this patched kernel has."""

import errno
import json

from driving import assert_every_switch_is_counted, eventually, python, snapshot


def test_the_counts_and_the_record_remain_and_the_rest_has_its_reason(boot_arm64):
    with boot_arm64(append="lockdown=confidentiality perf_persistent_graph=do_one_initcall",
                    record=True) as guest:
        now = snapshot(guest)
        assert (now["Mode"], now["Samples"], now["Lost"]) == ("persistent", {}, {})
        assert_every_switch_is_counted(guest)
        assert python(guest, "print(errno_of(perf_open, WAITS))") == errno.EPERM

        for command in ("top", "profile", "events module_load", "functions"):
            result = guest.run(f"pevctl {command}", check=False)
            assert result.returncode == 2 and "lockdown=confidentiality" in result.stderr

        eventually(guest, lambda: guest.run("ls /var/lib/pevd/boots", check=False).stdout)
        record = json.loads(guest.run("pevctl show").stdout)
        for name in ("samples", "perf_persistent_graph"):
            assert "lockdown" in now["Unavailable"][name] == record["unavailable"][name]
        assert guest.run("systemctl list-units --failed --no-legend 'pevd*'").stdout == ""
