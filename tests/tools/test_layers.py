# SPDX-License-Identifier: GPL-2.0
"""The code in pevd/ depends one way: from folder to folder, and from file to file."""

import graphlib
import json
import re
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest

from pevdev import paths

SOURCE = paths.CHECKOUT / "pevd"
FOLDERS = re.findall(r"^subdir\('(.+)'\)", (SOURCE / "meson.build").read_text(), re.MULTILINE)


def symbols_of(objects):
    """What each object file defines, and what it takes from others."""
    defines, needs = defaultdict(set), defaultdict(set)
    listing = subprocess.check_output(
        ["nm", "--extern-only", "--portability", "--print-file-name", *objects], text=True)
    for path, name, kind in re.findall(r"^(.+): (\S+) (\w)", listing, re.MULTILINE):
        (needs if kind == "U" else defines)[Path(path)].add(name)
    return defines, needs


@pytest.fixture(scope="module")
def uses(build_dir):
    """For each source file, those whose symbols it is linked to."""
    sources = {}
    for entry in json.loads((build_dir / "compile_commands.json").read_text()):
        source = (build_dir / entry["file"]).resolve()
        if entry["output"].startswith("pevd/") and source.is_relative_to(SOURCE):
            sources[build_dir / entry["output"]] = source.relative_to(SOURCE)

    defines, needs = symbols_of(sources)
    graph = defaultdict(set)
    for user, source in sources.items():
        # A program's own files are linked to nothing else, so their names may recur.
        graph[source] |= {sources[other] for other in sources if needs[user] & defines[other]
                          and (other.parent == user.parent or other.parent.name.endswith(".a.p"))}
    assert Path("collect/checkpoint.c") in graph[Path("collect/collector.c")]
    return graph


def test_every_folder_has_its_place_in_the_order():
    assert set(FOLDERS) == {path.relative_to(SOURCE).parts[0] for path in SOURCE.rglob("*.c")}


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_folder_uses_none_that_comes_after_it(uses, folder):
    later = FOLDERS[FOLDERS.index(folder) + 1:]
    included = [(path.relative_to(SOURCE), Path(header))
                for path in (SOURCE / folder).rglob("*.[ch]")
                for header in re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE)]
    linked = [(user, used) for user in uses if user.parts[0] == folder for used in uses[user]]

    assert included
    assert [f"{user} uses {used}" for user, used in included + linked
            if used.parts[0] in later] == []


@pytest.mark.parametrize("folder", FOLDERS)
def test_no_files_call_each_other_in_a_circle(uses, folder):
    graph = {str(user): map(str, used) for user, used in uses.items() if user.parts[0] == folder}

    assert graph
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        pytest.fail(" calls ".join(reversed(error.args[1])), pytrace=False)
