# SPDX-License-Identifier: GPL-2.0
"""Who keeps their names when the store of symbols is full. pevd-keep is asked as pevd asks it."""

import os
import select
import shutil
import socket
import struct
import subprocess
from dataclasses import replace

import pytest

from exporting import FILE, Object, run
from programs import compile_to, identity, object_of, offsets

COPY, BEGIN_CENSUS, STILL_NEEDED, END_CENSUS = range(4)
NOTHING = Object(FILE)
ROOT, ALICE, BOB = 0, 1001, 1002
MIB = 1 << 20


class Programs:
    """Static programs, each with a build ID of its own. A copy of one takes about 100 KiB."""

    def __init__(self, pevd, folder, model):
        self.pevd, self.folder, self.count = pevd, folder, 0
        self.data, self.build_id = model.read_bytes(), bytes.fromhex(identity(model))
        self.main = offsets(model)["main"]
        # Without root, a file has its owner only within one run of fakeroot.
        self.owners, self.running = {}, []

    def make(self, uid, build_id=None):
        self.count += 1
        build_id, path = build_id or f"{self.count:040x}", self.folder / str(self.count)
        path.write_bytes(self.data.replace(self.build_id, bytes.fromhex(build_id)))
        self.owners[path] = uid
        return Object(FILE, str(path), build_id)

    def ask(self, requests):
        """One run of pevd-keep. Returns the identities of which it says that it has no copy."""
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        script = "".join(f"chown {uid} {path}\n" for path, uid in self.owners.items())
        (self.folder / "script").write_text(f"{script}exec {self.pevd.keeper} -")
        command = ["sh", "-e", self.folder / "script"]
        with ours, subprocess.Popen(command if os.geteuid() == 0 else ["fakeroot", *command],
                                    stdin=theirs, env=self.pevd.env) as keeper:
            theirs.close()
            missing = []
            for what, file in requests:
                pid = os.getpid() if file in self.running else 0
                words = [f"{word}\0".encode() for word in (pid, file.identity, file.name)]
                ours.send(b"".join(struct.pack("Q", len(word)) + word for word in words)
                          + struct.pack("Q", what))
                while select.select([ours], [], [], 0)[0]:
                    missing.append(ours.recv(256))
            ours.shutdown(socket.SHUT_WR)
            missing += iter(lambda: ours.recv(256), b"")
        assert keeper.returncode == 0
        return {name.rstrip(b"\0").decode() for name in missing}

    def run_and_delete(self, uids, build_id=None):
        files = [self.make(uid, build_id) for uid in uids]
        self.missing = self.ask((COPY, file) for file in files)
        self.delete()
        return files

    def delete(self):
        while self.owners:
            self.owners.popitem()[0].unlink()

    def named(self, files):
        names = self.pevd.names(*((file, self.main) for file in files))
        return [name == "main" for name in names]

    def bytes_of(self, files):
        return sum(os.stat(path).st_blocks * 512 for file in files
                   if (path := self.pevd.store / file.identity).exists())


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return compile_to(tmp_path_factory.mktemp("model") / "program", "-static",
                      source="int main() {}")


@pytest.fixture
def programs(pevd, tmp_path, model):
    made = Programs(pevd, tmp_path, model)
    yield made
    assert sum({path.stat().st_ino: path.stat().st_blocks * 512
                for path in pevd.store.iterdir()}.values()) <= 16 * MIB
    shutil.rmtree(pevd.store)


def test_a_flood_costs_only_its_own_user_names_and_only_the_oldest(programs):
    before = programs.run_and_delete([ROOT] * 5 + [BOB] * 5)
    flood = programs.run_and_delete([ALICE] * 300)
    named = programs.named(flood)

    assert 100 < sum(named) < 300 and named == sorted(named)
    assert programs.missing == {file.identity for file, kept in zip(flood, named) if not kept}

    after = programs.run_and_delete([ROOT, BOB, ALICE])
    assert all(programs.named(before + after))


@pytest.mark.parametrize("first, second", [(ALICE, BOB), (ROOT, BOB), (ALICE, ROOT)])
def test_two_who_want_it_all_get_half_each(programs, first, second):
    floods = [programs.run_and_delete([uid] * 250) for uid in (first, second)]
    assert [programs.bytes_of(flood) for flood in floods] == pytest.approx([8 * MIB] * 2, rel=0.03)


def test_root_keeps_half_against_any_number_of_users_and_the_boot_against_itself(programs):
    roots = programs.run_and_delete([ROOT] * 300)
    programs.run_and_delete(range(2000, 2200))
    assert programs.bytes_of(roots) == pytest.approx(8 * MIB, rel=0.03)
    n = 3 * MIB // programs.bytes_of(roots[:1])  # A copy's size depends on the C library.
    assert n > 10 and all(programs.named(roots[:n] + roots[-n:]))


def test_a_range_of_subordinate_ids_is_one_owner(programs, pevd):
    pevd.put("etc/subuid", "damaged\nalice:100000:65536\n")
    bobs = programs.run_and_delete([BOB] * 20)
    programs.run_and_delete(range(100000, 100300))
    assert all(programs.named(bobs))


def test_a_user_who_runs_roots_program_first_cannot_take_its_names_away(programs):
    programs.run_and_delete([ALICE], "ab" * 20)
    roots = programs.run_and_delete([ROOT], "ab" * 20)
    programs.run_and_delete([ALICE] * 250)
    assert programs.named(roots) == [True]


@pytest.mark.parametrize("stripped_by, whole_by, is_named", [
    (ROOT, ALICE, False), (BOB, ALICE, False), (ALICE, ALICE, True), (ALICE, ROOT, True),
])
def test_a_stripped_file_takes_names_only_from_root_or_its_own_user(programs, stripped_by, whole_by,
                                                                    is_named):
    whole, stripped = (programs.make(uid, "ab" * 20) for uid in (whole_by, stripped_by))
    run("strip", stripped.name)
    programs.ask([(COPY, whole)])
    assert programs.named([whole, stripped]) == [True, is_named]


def test_a_program_that_still_runs_outlasts_newer_ones(programs):
    server = programs.make(ALICE)
    flood = [programs.make(ALICE) for _ in range(250)]
    programs.running.append(server)
    programs.ask((COPY, file) for file in [server, *flood])
    programs.delete()
    assert programs.named([server, flood[0], flood[-1]]) == [True, False, True]


def test_a_census_removes_what_the_profile_does_not_have_and_tells_what_is_missing(programs, pevd):
    stays, goes = programs.run_and_delete([ROOT, ALICE])
    plain = object_of(compile_to(programs.folder / "plain", "-Wl,--build-id=none"))
    programs.ask([(COPY, plain)])
    never, new = replace(stays, identity="ff" * 20), programs.make(BOB)

    assert programs.ask([(BEGIN_CENSUS, NOTHING), (STILL_NEEDED, stays), (COPY, new),
                         (STILL_NEEDED, never), (END_CENSUS, NOTHING)]) == {never.identity}
    assert {path.name.split("@")[0] for path in pevd.store.iterdir()} == {stays.identity,
                                                                          new.identity}


def test_a_file_that_is_gone_too_soon_is_reported(programs):
    gone = programs.make(ALICE)
    programs.delete()
    assert programs.ask([(COPY, gone)]) == {gone.identity}
