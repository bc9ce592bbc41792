# SPDX-License-Identifier: GPL-2.0
"""Which files are read, and in what order."""

import os
import re
import subprocess

import pytest

FOLDERS = ["etc", "run", "usr/local/lib", "usr/lib"]


def records(n):
    return f"[History]\nMaxRecords={n}\n"


def test_only_the_first_main_file_is_read(root):
    for n, folder in reversed(list(enumerate(FOLDERS, 1))):
        path = root.write(records(n), f"{folder}/pevd/pevd.conf")
        result = root.check()
        assert (result["files"], result["settings"]["max_records"]) == ([str(path)], n)


def test_drop_ins_are_read_in_the_order_that_systemd_gives(root):
    root.write(records(1))
    for n, (folder, name) in enumerate([
            ("usr/lib", "10-a.conf"), ("etc", "10-a.conf"), ("run", "10-a.conf"),
            ("usr/lib", "90-z.conf"), ("etc", "9.conf"), ("run", "20-b.conf"),
            ("usr/local/lib", "20-b.conf"), ("usr/local/lib", "Z.conf"), ("usr/lib", "a.conf"),
            ("etc", "z.conf.dpkg-old"), ("etc", "z.conf~"), ("etc", ".z.conf")], 2):
        root.write(records(n), f"{folder}/pevd/pevd.conf.d/{name}")

    told = subprocess.run(["systemd-analyze", f"--root={root.path}", "cat-config",
                           "pevd/pevd.conf"], capture_output=True, text=True, check=True).stdout
    result = root.check()
    assert result["files"] == re.findall(r"(?m)^# (/.*)", told)
    assert result["settings"]["max_records"] == 10


@pytest.mark.parametrize("name", ["pevd.conf", "pevd.conf.d/vendor.conf"])
def test_a_link_to_dev_null_masks_a_file(root, name):
    root.write(records(5), f"usr/lib/pevd/{name}")
    assert root.settings()["max_records"] == 5
    root.place(f"etc/pevd/{name}").symlink_to("/dev/null")
    assert root.settings()["max_records"] == 100


def test_a_drop_in_adds_to_a_list_or_resets_it(root):
    root.write("[Budget]\nBoot=9s\nUnit=a* 1s\nUnit=b* 2s\nModule=m 3s\n")
    root.write("[Budget]\nUnit=a* 4s\nModule=\nModule=n 5s\n", "run/pevd/pevd.conf.d/a.conf")
    assert [(budget["pattern"], budget["limit"] / 1e9) for budget in root.settings()["budgets"]] \
        == [("boot", 9), ("b*", 2), ("a*", 4), ("n", 5)]


def test_named_files_are_read_without_the_usual_ones(root):
    root.write("nonsense")
    first, second = root.write(records(1), "first"), root.write(records(2), "second")
    assert root.settings(first, second)["max_records"] == 2
    assert root.run("check-config", first, second).stdout == f"{first}: valid\n{second}: valid\n"


def test_what_cannot_be_read_is_named_and_the_rest_holds(root):
    folder = root.write(records(5), "etc/pevd/pevd.conf.d/good.conf").parent
    (folder / "dangling.conf").symlink_to("nowhere")
    (folder / "folder.conf").mkdir()
    (folder / "huge.conf").write_text("#\n" * 600_000)
    os.mkfifo(folder / "pipe.conf")

    result = root.check()
    assert [(os.path.basename(problem["file"]), problem["line"]) for problem in result["problems"]
            ] == [(f"{name}.conf", None) for name in ["dangling", "folder", "huge", "pipe"]]
    assert result["settings"]["max_records"] == 5


def test_a_missing_file_is_an_error_and_its_name_stays_text(root):
    problem, = root.check(bytes(root.path) + b"/no\xffsuch")["problems"]
    assert problem["file"].endswith(r"/no\xffsuch") and "No such file" in problem["message"]
