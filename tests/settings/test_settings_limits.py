# SPDX-License-Identifier: GPL-2.0
"""Settings of any size are read soon, and what is left out is said."""

import pytest


def messages(result):
    return [problem["message"] for problem in result["problems"]]


def test_a_file_that_does_not_end_is_given_up(root):
    assert messages(root.check("/dev/zero")) == ["It is larger than 1 MiB."]


def test_a_file_of_nonsense_floods_no_log_and_the_next_file_holds(root):
    root.write("[Check]\nBaselineBoots=17\n" + "x\n" * 500_000)
    root.write("[History]\nMaxRecords=9\n", "etc/pevd/pevd.conf.d/a.conf")
    result = root.check()
    assert messages(result)[100:] == ["After 100 problems, the rest of the file is left out."]
    assert (result["settings"]["baseline_boots"], result["settings"]["max_records"]) == (17, 9)


@pytest.mark.parametrize("heading, line, key, n, what", [
    ("[Budget]", "Unit=u{} 1s", "budgets", 4096, "budgets"),
    ("[Kernel]", "TimeFunctions=f{}", "timed_functions", 4096, "globs"),
    ("[Kernel]\nDefaultEvents=no", "[Event e{}]\nSource=cs", "events", 128, "events"),
])
def test_a_list_ends_at_its_limit(root, heading, line, key, n, what):
    root.write("\n".join([heading, *map(line.format, range(40_000))]))
    result = root.check()
    assert len(result["settings"][key]) == n
    assert messages(result)[0] == f"There can be no more than 4096 {what}. Remove some."


def test_a_folder_of_too_many_drop_ins_is_named_and_the_others_hold(root):
    for n in range(1000):
        root.write("[History]\nMaxRecords=9\n", f"etc/pevd/pevd.conf.d/{n}.conf")
    other = root.write("", "usr/lib/pevd/pevd.conf.d/a.conf")
    assert root.settings()["max_records"] == 9

    root.write("", "etc/pevd/pevd.conf.d/more.conf")
    result = root.check()
    assert messages(result) == ["It has more than 1000 files, and none is read."]
    assert result["files"] == [str(other)]


def test_a_heading_after_a_page_break_counts(root):
    root.write("[Check]\n\f[History]\nMaxRecords=9\n")
    assert root.settings()["max_records"] == 9
