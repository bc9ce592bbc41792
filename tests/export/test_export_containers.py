# SPDX-License-Identifier: GPL-2.0
"""Files that only their own processes can see, and files that share a build ID."""

import os
import shutil
import time
from dataclasses import replace
from pathlib import Path

import pytest

from exporting import run
from namespaces import contained
from programs import SOURCE, compile_to, identity, object_of, offsets, split_debug, unnamed

NAMES = ["main", "hidden"]
IDLE = "echo; read -r _ || :"


@pytest.fixture
def app(tmp_path):
    return tmp_path / "app"


def stack_at(path, built, offset):
    """Of the file `built`, had it run at `path`."""
    where = replace(object_of(built), name=str(path))
    return [(where, offset[name]) for name in NAMES]


def run_contained(pevd, app, built, stack, script=":"):
    name = Path(stack[0][0].name).name
    with contained(app, f"cp {built} {name}; {script}; exec ./{name}") as pid:
        pevd.keep(stack[0][0], pid=pid)


@pytest.mark.parametrize("script", [
    "cp {debug} .",
    "mkdir .debug; cp {debug} .debug",
    "cp {debug} real; ln -s {app}/real program.debug",
    "mkdir -p a/b; cp {debug} a/real; ln -s a/b link; ln -s ../app/link/../real program.debug",
], ids=["beside", "below", "absolute-link", "relative-link"])
def test_a_debug_file_in_a_namespace_names_its_program(pevd, app, tmp_path, script):
    built, debug = tmp_path / "built", tmp_path / "elsewhere/program.debug"
    offset = offsets(compile_to(built, "-g"))
    split_debug(built, debug)
    stack = stack_at(app / "program", built, offset)

    run_contained(pevd, app, built, stack, script.format(debug=debug, app=app))
    assert pevd.names(*stack) == NAMES


class Jail:
    """A root with a static, stripped /bin/program, whose debug file is still outside."""

    def __init__(self, pevd, folder, flag):
        self.pevd, self.root, self.debug = pevd, folder / "jail", folder / "program.debug"
        self.program = self.root / "bin/program"
        self.offset = offsets(compile_to(self.program, "-g", "-static", flag))
        split_debug(self.program, self.debug)
        self.stack = stack_at("/bin/program", self.program, self.offset)

    def path(self, inside):
        (self.root / inside).parent.mkdir(parents=True, exist_ok=True)
        return self.root / inside

    def names(self):
        with contained(self.root.with_name("tmp"),
                       f"exec unshare --root {self.root} /bin/program") as pid:
            self.pevd.keep(self.stack[0][0], pid=pid)
        return self.pevd.names(*self.stack)


@pytest.mark.parametrize("flag, place", [
    ("-Wl,--build-id", "usr/lib/debug/.build-id/{id:.2}/{rest}.debug"),
    ("-Wl,--build-id", "usr/lib/debug/bin/program.debug"),
    ("-Wl,--build-id=none", "usr/lib/debug/bin/program.debug"),
    ("-Wl,--build-id=none", "bin/program.debug"),
])
def test_a_debug_file_is_found_below_the_processs_root(pevd, tmp_path, flag, place):
    jail = Jail(pevd, tmp_path, flag)
    build_id = identity(jail.program)
    link = jail.path(place.format(id=build_id, rest=build_id[2:]))
    link.symlink_to("/../../opt/real")
    compile_to(jail.path("opt/real"), "-g", "-static", flag, "-Dhidden=other_name")
    assert jail.names() == unnamed(jail.stack)

    shutil.copy(jail.debug, jail.path("opt/real"))
    assert jail.names() == NAMES


@pytest.mark.parametrize("target", ["{debug}", "../../program.debug", "up/../program.debug",
                                    "program.debug"])
def test_no_link_leads_out_of_the_processs_root(pevd, tmp_path, target):
    jail = Jail(pevd, tmp_path, "-Wl,--build-id")
    jail.path("bin/up").symlink_to("..")
    jail.path("bin/program.debug").symlink_to(target.format(debug=jail.debug))
    assert jail.names() == unnamed(jail.stack)


def test_a_program_is_kept_after_its_first_thread_has_ended(pevd, app, tmp_path):
    source = "#include <pthread.h>\n" + SOURCE.replace("main", "work") + """
        int main(void) { pthread_t t; pthread_create(&t, 0, (void *)work, 0); pthread_exit(0); }"""
    built = compile_to(tmp_path / "built", source=source)
    stack = stack_at(app / "program", built, offsets(built))

    with contained(app, f"cp {built} program; exec ./program") as pid:
        while os.path.exists(f"/proc/{pid}/root"):
            time.sleep(0.01)
        pevd.keep(stack[0][0], pid=pid)
    assert pevd.names(*stack) == NAMES


def test_a_program_that_has_ended_is_found_in_a_namespace_that_has_not(pevd, app, tmp_path):
    built = compile_to(tmp_path / "built")
    stack = stack_at(app / "program", built, offsets(built))
    with contained(app, f"cp {built} program; {IDLE}"):
        pevd.keep(stack[0][0])
    assert pevd.names(*stack) == NAMES


@pytest.mark.parametrize("second_name", ["program", "other"])
@pytest.mark.parametrize("order", [1, -1])
def test_an_unstripped_file_names_its_stripped_copy_too(pevd, app, tmp_path, second_name, order):
    built, stripped = compile_to(tmp_path / "built"), tmp_path / "stripped"
    run("strip", built, "-o", stripped)
    runs = [(file, stack_at(app / name, file, offsets(built)))
            for file, name in [(stripped, "program"), (built, second_name)]]

    for file, stack in runs[::order]:
        run_contained(pevd, app, file, stack)
    assert [pevd.names(*stack) for _, stack in runs] == [NAMES, NAMES]


def test_a_file_that_knows_only_another_alias_does_not_disagree(pevd, app, tmp_path):
    source = SOURCE + 'extern int __hidden(void) __attribute__((alias("hidden")));'
    built = compile_to(tmp_path / "built", "-rdynamic", source=source)
    stripped = tmp_path / "stripped"
    run("strip", built, "-o", stripped)
    stack = [(replace(object_of(built), name=f"{app}/program"), offsets(built)["__hidden"])]

    run_contained(pevd, app, stripped, stack)
    assert pevd.names(*stack) == ["__hidden"]
    run_contained(pevd, app, built, stack)
    assert pevd.names(*stack) == ["hidden"]


@pytest.fixture
def twins(tmp_path):
    """Builds with one build ID, which GNU ld gives them by itself, and their function's name."""
    names = ["hidden", *(f"other{n}" for n in range(9))]
    built = {name: compile_to(tmp_path / name, f"-Dhidden={name}") for name in names}
    assert len({identity(path) for path in built.values()}) == 1
    return built


def test_builds_with_one_id_at_two_paths_keep_their_own_names(pevd, app, twins):
    offset = offsets(twins["hidden"])
    stacks = {name: stack_at(app / name, twins[name], offset) for name in list(twins)}
    for name, stack in stacks.items():
        run_contained(pevd, app, twins[name], stack)

    assert [pevd.names(*stack) for stack in stacks.values()] == [["main", n] for n in stacks]
    unseen = stack_at(app / "unseen", twins["hidden"], offset)
    assert pevd.names(*unseen) == ["main", *unnamed(unseen[1:])]


@pytest.mark.parametrize("first_is_contained", [True, False])
def test_builds_with_one_id_at_one_path_name_only_what_they_agree_on(pevd, app, twins,
                                                                     first_is_contained):
    stack = stack_at(app / "program", twins["hidden"], offsets(twins["hidden"]))
    for _ in range(10):
        if first_is_contained:
            run_contained(pevd, app, twins["hidden"], stack)
        else:
            app.mkdir(exist_ok=True)
            shutil.copy(twins["hidden"], app / "program")
            pevd.keep(stack[0][0])
    assert pevd.names(*stack) == NAMES
    assert len({path.stat().st_ino for path in pevd.store.iterdir()}) == 1

    run_contained(pevd, app, twins["other0"], stack)
    assert pevd.names(*stack) == ["main", *unnamed(stack[1:])]


def test_a_program_that_is_built_anew_lends_no_name_to_the_old_one(pevd, tmp_path, twins):
    path = shutil.copy(twins["hidden"], tmp_path / "program")
    stack = stack_at(path, path, offsets(path))
    pevd.keep(stack[0][0])
    shutil.copy(twins["other0"], path)
    assert pevd.names(*stack) == ["main", *unnamed(stack[1:])]


def test_too_many_builds_at_one_path_give_no_names(pevd, app, twins):
    stack = stack_at(app / "program", twins["hidden"], offsets(twins["hidden"]))
    for built in twins.values():
        run_contained(pevd, app, built, stack)
    assert pevd.names(*stack) == unnamed(stack)


def test_a_build_that_finds_no_room_is_not_named_by_the_other(pevd, app, twins):
    stack = stack_at(app / "program", twins["hidden"], offsets(twins["hidden"]))
    run_contained(pevd, app, twins["hidden"], stack)
    pevd.put("run/pevd/symbols/00", os.urandom(16 << 20))
    os.utime(pevd.store / "00", (1, 1))

    run_contained(pevd, app, twins["other0"], stack)
    assert "hidden" not in pevd.names(*stack) and "other0" not in pevd.names(*stack)
