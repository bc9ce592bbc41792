# SPDX-License-Identifier: GPL-2.0
"""Names for programs that only their own mount namespace has. All cases share one boot."""

import lzma
import re
import subprocess
from collections import Counter

import pytest

from driving import folded
from pevdev import paths

FILES = "/srv/names"
# Milliseconds of CPU time. The first outlasts a drain.
LONG, BRIEF = 800, 50
# It runs its arguments in a unit, with a tmpfs at /opt/app that holds some files.
CONTAINED = f"""
    contained() {{
        systemd-run -q --wait --unit "$1" -p WorkingDirectory={FILES} unshare -m sh -ec \\
            "mount -t tmpfs none /opt/app; cp -r $2 /opt/app; $3"
    }}"""


def tool(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def build_id(path):
    return re.search(r"Build ID: (\w+)", tool("readelf", "--notes", path))[1]


def build(path, function="spin_here", seed=None):
    """Those with one seed have one build ID. It is GNU ld that gives it to them."""
    path.parent.mkdir(parents=True, exist_ok=True)
    seed = (seed or path.parent.name).encode().hex()
    tool("gcc", paths.TESTS / "programs/named.c", f"-DSPIN={function}", "-o", path,
         f"-Wl,--build-id,-rpath=/{seed}")
    return path


def build_all(files):
    for case in "orphan", "brief", "gone", "jit":
        build(files / case / "program")

    for case in "link", "folder", "gone-link":
        program = build(files / case / "program")
        tool("objcopy", "--only-keep-debug", program, program.with_suffix(".debug"))
        tool("objcopy", "--strip-all", f"--add-gnu-debuglink={program}.debug", program)

    for case in "gone-plain", "brief-plain":
        tool("objcopy", "-R", ".note.gnu.build-id", build(files / case / "program"))

    program = build(files / "mini/program")
    tool("objcopy", "--only-keep-debug", program, files / "inner")
    (files / "inner").write_bytes(lzma.compress((files / "inner").read_bytes()))
    tool("objcopy", "--strip-all", f"--add-section=.gnu_debugdata={files}/inner", program)

    tool("strip", build(files / "stripped/program", seed="whole"))
    build(files / "whole/program")
    for case, first, second in [("one", "program", "program"), ("two", "first", "second"),
                                ("gone", "program", "program"), ("brief", "program", "program")]:
        assert (build_id(build(files / f"{case}-a/{first}", "spin_aaaa", f"{case}s")) ==
                build_id(build(files / f"{case}-b/{second}", "spin_bbbb", f"{case}s")))


@pytest.fixture(scope="module")
def guest(boot, tmp_path_factory):
    overlay = tmp_path_factory.mktemp("names")
    (overlay / "opt/app").mkdir(parents=True)
    build_all(overlay / FILES[1:])
    with boot(overlay=overlay, extra=["nodejs"],
              append="perf_persistent=cpu-clock,hz=199,stack") as running:
        running.files = overlay / FILES[1:]
        yield running


def contain(guest, unit, files, script=f"exec /opt/app/program spin {LONG}"):
    guest.run(f"{CONTAINED}\ncontained {unit} '{files}' '{script}'")


def leaves(guest, unit, place="program"):
    """The weights of the names that the busy function may have, rightly or wrongly."""
    found = Counter()
    for stack, weight in folded(guest, f"--unit {unit}.service").items():
        if stack[-1].startswith(f"{place}+0x"):
            found["a place"] += weight
        elif stack[-1].startswith("spin_"):
            found[stack[-1]] += weight
    return found


def assert_named(guest, unit, name, place="program"):
    """The few places beside it are in the PLT."""
    found = leaves(guest, unit, place)
    assert set(found) <= {name, "a place"} and found[name] > 0.9 * found.total()


def test_a_program_whose_main_thread_has_left_is_named(guest):
    contain(guest, "orphan", "orphan/*", f"exec /opt/app/program orphan {LONG}")
    assert_named(guest, "orphan", "spin_here")


def test_a_debug_file_beside_the_program_names_it(guest):
    contain(guest, "link", "link/*")
    assert_named(guest, "link", "spin_here")


def test_so_does_one_in_the_namespaces_debug_folder(guest):
    name = build_id(guest.files / "folder/program")
    folder = f"/usr/lib/debug/.build-id/{name[:2]}"
    contain(guest, "folder", "folder/*", f"""
        mkdir -p /usr/lib/debug; mount -t tmpfs none /usr/lib/debug; mkdir -p {folder}
        mv /opt/app/program.debug /opt/app/real; ln -s /opt/app/real {folder}/{name[2:]}.debug
        exec /opt/app/program spin {LONG}""")
    assert_named(guest, "folder", "spin_here")


def test_mini_debug_info_names_a_program(guest):
    contain(guest, "mini", "mini/*")
    assert_named(guest, "mini", "spin_here")


def test_a_stripped_copy_that_ran_first_hides_no_names(guest):
    contain(guest, "stripped", "stripped/*")
    assert set(leaves(guest, "stripped")) == {"a place"}

    contain(guest, "whole", "whole/*")
    assert_named(guest, "whole", "spin_here")


def test_two_builds_with_one_id_at_one_path_never_get_each_others_name(guest):
    contain(guest, "one-a", "one-a/*")
    assert_named(guest, "one-a", "spin_aaaa")

    contain(guest, "one-b", "one-b/*")
    assert set(leaves(guest, "one-a")) == set(leaves(guest, "one-b")) == {"a place"}


def test_at_two_paths_each_gets_its_own(guest):
    contain(guest, "two-a", "two-a/*", f"exec /opt/app/first spin {LONG}")
    contain(guest, "two-b", "two-b/*", f"exec /opt/app/second spin {LONG}")
    assert_named(guest, "two-a", "spin_aaaa", "first")
    assert_named(guest, "two-b", "spin_bbbb", "second")


# A brief program's namespace lasts for a while, or ends with it.
LASTING = f"/opt/app/program spin {BRIEF}; sleep 1.5; umount /opt/app"
ENDING = f"exec /opt/app/program spin {BRIEF}"


@pytest.mark.parametrize("case", ["brief", "brief-plain", "gone", "gone-link", "gone-plain"])
def test_a_brief_program_is_named(guest, case):
    contain(guest, case, f"{case}/*", ENDING if "gone" in case else LASTING)
    assert leaves(guest, case)["spin_here"] > 0


@pytest.mark.parametrize("case, script", [("brief", LASTING), ("gone", ENDING)],
                         ids=["lasting", "ending"])
def test_a_brief_build_never_gets_the_name_of_another_with_its_id(guest, case, script):
    contain(guest, f"{case}-a", f"{case}-a/*", ENDING)
    assert leaves(guest, f"{case}-a")["spin_aaaa"] > 0

    contain(guest, f"{case}-b", f"{case}-b/*", script)
    assert set(leaves(guest, f"{case}-b")) == {"a place"}


def anonymous(guest, unit):
    """The names of the made-up program's anonymous code."""
    return {"an address" if stack[-1].startswith("anon+0x200000") else stack[-1]
            for stack in folded(guest, f"--unit {unit}.service")
            if stack[-1].startswith(("anon+", "jit_"))}


def test_anonymous_code_is_named_from_the_map_that_its_process_sees(guest):
    contain(guest, "jit", "jit/*", f"""mount -t tmpfs none /tmp
        exec unshare -pf /opt/app/program jit {LONG} jit_inside""")
    assert anonymous(guest, "jit") == {"jit_inside"}


def test_each_process_with_one_pid_has_only_its_own_map(guest):
    """The third writes none and finds the second's, and the fourth gives its own away."""
    guest.run(f"""
        n=0
        for arguments in jit_first jit_second - "jit_stolen 1"; do
            systemd-run -q --wait --unit reused$((n += 1)) \\
                {FILES}/jit/program as 30000 jit {LONG} $arguments
        done""")
    assert [anonymous(guest, f"reused{n}") for n in range(1, 5)] == [
        {"jit_first"}, {"jit_second"}, {"an address"}, {"an address"}]


def test_javascript_is_named_once_node_has_exited(guest):
    guest.run("""
        cd /tmp; cat >busy.js <<END
            function crunch() { let s = 0; for (let i = 0; i < 1e5; i++) s ^= i * s + 1; return s }
            for (const end = Date.now() + 1500; Date.now() < end;) globalThis.sum = crunch()
END
        systemd-run -q --wait --unit node -d node --perf-basic-prof busy.js""")
    listed = set(guest.run("cut -d' ' -f3- /tmp/perf-*.map").stdout.splitlines())
    weights = Counter()
    for stack, weight in folded(guest, "--unit node.service").items():
        weights[stack[-1]] += weight

    crunching = {name: weight for name, weight in weights.items() if "crunch" in name}
    unnamed = sum(weight for name, weight in weights.items() if name.startswith("anon+"))
    assert crunching and set(crunching) <= listed
    assert unnamed < 0.02 * sum(crunching.values())
