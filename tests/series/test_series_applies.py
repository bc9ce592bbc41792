# SPDX-License-Identifier: GPL-2.0
"""The patches suit the other sources that Debian has, and the checks of the newest one."""

import re
from pathlib import Path

from pevdev import archive, kernel, proc, series, source
from pevdev.kbuild import Build


def test_the_backport_applies_and_compiles_on_the_linux_of_debian_13(tmp_path):
    """That of its point release, which lags the one of its security updates."""
    archive.Archive("trixie").extract("linux-source-6.12", tmp_path)
    tree = source.WorkTree(tmp_path / "git", tmp_path / "src", tmp_path / "index")
    tree.path.mkdir()
    proc.run(["tar", "-xf", tmp_path / "usr/src/linux-source-6.12.tar.xz", "--strip-components=1"],
             cwd=tree.path)
    tree.git("init")
    patches = series.read(series.BACKPORT)
    for patch in patches:
        tree.git("apply", stdin=patch.text)

    build = Build(tree, tmp_path / "build")
    build.configure(kernel.requested_config("patched"))
    touched = re.findall(r"(?m)^\+\+\+ b/(?!kernel/events/|kernel/sched/idle|tools/)(\S+)\.c$",
                         "".join(patch.text.decode() for patch in patches))
    assert "warning:" not in build.make("kernel/events/", *{f"{name}.o" for name in touched})


def test_the_newest_checkpatch_passes_the_main_series():
    with source.latest().patched(series.read(series.MAIN)) as tree:
        proc.output([*series.CHECKPATCH, *sorted(series.MAIN.glob("*.patch"))], cwd=tree.path)


def test_the_cover_letter_lists_each_patch():
    letter = " ".join(Path(series.MAIN, "0000-cover-letter.txt").read_text().split())
    subjects = [" ".join(re.search(r"(?s)\nSubject: \[PATCH\] (.*?)\n\n", patch.text.decode())[1]
                         .split()) for patch in series.read(series.MAIN)]
    assert f"[PATCH 00/{len(subjects)}]" in letter and " ".join(subjects) in letter
