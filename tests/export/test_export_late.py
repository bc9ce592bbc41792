# SPDX-License-Identifier: GPL-2.0
"""Symbols that come after a boot was recorded: installed, from debuginfod, or given to pprof."""

import http.server
import json
import os
import re
import shutil
import socket
import threading
from dataclasses import dataclass
from pathlib import Path

import pytest

from exporting import CUT, FILE, Object, Request, named, run
from programs import SOURCE, compile_to, frames, identity, segments, unnamed

REAL = Path(__file__).parent.parent / "fixtures/records-v2-places"
NAMES = ["main", "shown", "hidden"]
# In the last three, a function's address is not its offset in the file.
LINKS = [["-pie"], ["-no-pie"], ["-pie", "-Wl,-Ttext-segment=0x200000"],
         ["-no-pie", "-Wl,-z,noseparate-code"]]


@dataclass
class Program:
    path: Path  # stripped
    whole: Path
    debug: Path
    id: str
    stack: list

    @property
    def places(self):
        return unnamed([(where, offset - 1) for where, offset in self.stack])

    @property
    def installed(self):
        return f"usr/lib/debug/.build-id/{self.id[:2]}/{self.id[2:]}.debug"


def build(folder, *flags, source=SOURCE):
    whole = compile_to(folder / "whole", "-g", *flags, source=source)
    path = Path(shutil.copy(whole, folder / "program"))
    stack = frames(path, "main", "__shown", "hidden")
    run("objcopy", "--only-keep-debug", whole, folder / "debug")
    run("strip", path)
    return Program(path, whole, folder / "debug", identity(path), stack)


@pytest.fixture
def program(tmp_path):
    return build(tmp_path / "bin")


@pytest.fixture
def impostor(tmp_path):
    """It has functions at the same addresses."""
    return build(tmp_path / "other", source=SOURCE.replace("return 1", "return 2"))


def stack_in(pevd, record, *arguments, **env):
    done = pevd.ctl("profile", "--boot", record, *arguments, **env)
    return done.stdout.removesuffix(" 1\n").split(";")[1:]


@pytest.mark.parametrize("flags", LINKS, ids=" ".join)
def test_a_record_keeps_the_build_id_the_offsets_and_the_addresses(pevd, tmp_path, flags):
    program = build(tmp_path / "bin", *flags)
    record = pevd.record(Request().add([CUT, *program.stack, *named("in_kernel")]))
    profile = json.loads(pevd.ctl("show", record).stdout)["profile"]

    (offset, address, size), = segments(program.path)
    mapping = {"name": str(program.path), "build_id": program.id, "offset": offset,
               "address": address, "size": size}
    assert [(profile["mappings"][i], at) for i, at in profile["places"]] == [
        ({"name": "[unknown]"}, -1), *((mapping, at) for _, at in program.stack),
        ({"name": "[kernel]"}, -1)]
    assert {len(call) for call in profile["calls"]} == {3}


@pytest.mark.parametrize("flags", LINKS, ids=" ".join)
def test_a_debug_file_alone_names_an_old_record(pevd, tmp_path, flags):
    program = build(tmp_path / "bin", *flags)
    record = pevd.record(Request().add(program.stack))
    before = record.read_bytes()
    program.path.unlink()
    assert stack_in(pevd, record) == program.places

    pevd.put(program.installed, program.debug.read_bytes())
    assert stack_in(pevd, record) == NAMES
    assert pevd.ctl("top", "--boot", record).stdout.split()[-1] == "hidden"
    assert record.read_bytes() == before


def test_a_real_boots_record_is_named_on_this_machine(pevd):
    record, = REAL.glob("*.tar")
    build_id = "e58f5a2e8e4e235553c6e3c10c3b4df30466ac93"

    def heaviest(event):
        answer = pevd.ctl("profile", "--json", "-b", record, "--unit", "spinner", "--event", event)
        return max(json.loads(answer.stdout)["stacks"], key=lambda stack: stack["weight"])["frames"]

    assert heaviest("cpu_clock")[-1] == "spinner+0x1136"
    pevd.put(f"usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug",
             (REAL / "spinner.debug").read_bytes())
    assert heaviest("cpu_clock")[-3:] == ["main", "work", "spin"]
    assert heaviest("off_cpu")[3:6] == ["main", "rest", "usleep"]


def test_the_report_has_the_later_names_too(pevd, program):
    record = pevd.record(Request().add(program.stack))
    assert '"shown"' not in pevd.ctl("report", "-o", "-", record).stdout
    pevd.put(program.installed, program.debug.read_bytes())
    assert '"main","shown","hidden"' in pevd.ctl("report", "-o", "-", record).stdout


def test_the_debug_file_that_the_program_links_to_names_it(pevd, program):
    run("objcopy", f"--add-gnu-debuglink={program.debug}", program.path)
    aside = program.debug.rename(program.debug.with_name("aside"))
    record = pevd.record(Request().add(program.stack))
    assert stack_in(pevd, record) == program.places

    aside.rename(program.debug)
    assert stack_in(pevd, record) == NAMES


def test_and_the_program_itself_unless_it_is_another_users(pevd, program):
    record = pevd.record(Request().add(program.stack))
    shutil.copy(program.whole, program.path)
    assert stack_in(pevd, record) == NAMES

    if os.geteuid() == 0:
        os.chown(program.path, 12345, 12345)
        assert stack_in(pevd, record) == program.places


def test_a_file_with_another_build_id_names_nothing(pevd, program, impostor):
    record = pevd.record(Request().add(program.stack))
    pevd.put(program.installed, impostor.debug.read_bytes())
    shutil.copy(impostor.whole, program.path)
    assert [offset for _, offset in impostor.stack] == [offset for _, offset in program.stack]
    assert stack_in(pevd, record) == program.places


def test_nor_does_any_file_name_a_program_that_had_no_build_id(pevd, tmp_path):
    program = build(tmp_path / "bin", "-Wl,--build-id=none")
    program.stack = [(Object(FILE, str(program.path), program.id), at) for _, at in program.stack]
    record = pevd.record(Request().add(program.stack))
    shutil.copy(program.whole, program.path)
    assert stack_in(pevd, record) == program.places


@pytest.mark.parametrize("kind", ["sha1", "md5", "0x0123456789abcdef"])
@pytest.mark.parametrize("was_there", [True, False])
def test_a_build_id_that_the_kernel_padded_is_found(pevd, tmp_path, kind, was_there):
    program = build(tmp_path / "bin", "-no-pie", f"-Wl,--build-id={kind}")
    where = Object(FILE, str(program.path), program.id.ljust(40, "0"))
    stack = [(where, at) for _, at in program.stack]

    program.path.unlink()
    if was_there:
        run("strip", "-o", program.path, program.whole)
    record = pevd.record(Request().add(stack))
    pevd.put(program.installed, program.debug.read_bytes())

    # Without the program, nothing tells which address an offset has.
    if not was_there:
        assert stack_in(pevd, record) == unnamed(stack)
        run("strip", "-o", program.path, program.whole)
    assert stack_in(pevd, record) == NAMES


class Server(http.server.HTTPServer):
    """A debuginfod that has `files`, and notes what it is `asked` for."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.asked.append(self.path)
            path = self.server.files.get(self.path)
            data = path.read_bytes() if path else b""
            self.send_response(200 if path else 404)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *arguments):
            pass

    def __init__(self, cache):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.files, self.asked = {}, []
        self.env = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{self.server_port}", "no_proxy": "*",
                    "DEBUGINFOD_CACHE_PATH": str(cache)}


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "cache") as running:
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield running
        running.shutdown()


def test_debuginfod_is_asked_only_on_request(pevd, program, server):
    server.files[f"/buildid/{program.id}/debuginfo"] = program.debug
    pevd.env |= server.env
    record = pevd.record(Request().add(program.stack))
    program.path.unlink()
    assert stack_in(pevd, record) == program.places
    pevd.ctl("report", "-o", "-", record)
    assert server.asked == []

    assert stack_in(pevd, record, "--debuginfod") == NAMES
    assert server.asked == list(server.files)
    assert pevd.ctl("top", "-b", record, "--debuginfod").stdout.split()[-1] == "hidden"

    pevd.ctl("show", record, "--debuginfod", "-o", pevd.root / "named.tar")
    assert stack_in(pevd, pevd.root / "named.tar") == NAMES


def test_and_only_for_what_the_answer_lacks(pevd, program, impostor, server, tmp_path):
    whole = compile_to(tmp_path / "named", source=SOURCE + "int more;")
    request = Request().add([*program.stack, *frames(whole, "main")])
    record = pevd.record(request.add(impostor.stack, unit="b.service"))

    pevd.ctl("top", "-b", record, "--debuginfod", "--unit", "a", **server.env)
    pevd.ctl("top", "-b", record, "--debuginfod", "--by", "object", **server.env)
    assert server.asked == []
    assert pevd.ctl("profile", "-b", record, "--debuginfod", "--unit", "a",
                    **server.env).stderr == ""
    assert server.asked == [f"/buildid/{program.id}/debuginfo"]


def test_it_also_gives_a_program_that_was_gone_before_the_record_was_made(pevd, tmp_path, server):
    program = build(tmp_path / "bin", "-no-pie")
    server.files = {f"/buildid/{program.id}/executable": program.path.rename(tmp_path / "moved"),
                    f"/buildid/{program.id}/debuginfo": program.debug}
    record = pevd.record(Request().add(program.stack))
    assert stack_in(pevd, record, "--debuginfod", **server.env) == NAMES


def test_a_server_that_sends_another_file_names_nothing(pevd, program, impostor, server):
    server.files[f"/buildid/{program.id}/debuginfo"] = impostor.debug
    done = pevd.ctl("profile", "-b", pevd.record(Request().add(program.stack)), "--debuginfod",
                    **server.env)
    assert done.stdout == f"task;{';'.join(program.places)} 1\n"
    assert f"{program.id} is another file" in done.stderr


def test_a_server_that_is_down_is_told_of_once(pevd, program, impostor, server):
    record = pevd.record(Request().add([*program.stack, *impostor.stack]))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        server.env["DEBUGINFOD_URLS"] = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        done = pevd.ctl("profile", "-b", record, "--debuginfod", **server.env)
    assert done.stdout == f"task;{';'.join(program.places + impostor.places)} 1\n"
    assert done.stderr.count("\n") == 1 and "Connection refused" in done.stderr


def test_debuginfod_needs_a_server_and_a_record(pevd, program):
    record = pevd.record(Request().add(program.stack))
    assert "DEBUGINFOD_URLS" in pevd.ctl("top", "-b", record, "--debuginfod", status=2).stderr
    assert "--boot" in pevd.ctl("top", "--debuginfod", status=2).stderr


def pprof_of(pevd, request, is_stored):
    if not is_stored:
        return pevd.export(request, "pprof")
    pevd.ctl("profile", "-b", pevd.record(request), "--format", "pprof", "-o", pevd.root / "pb.gz")
    return pevd.root / "pb.gz"


def locations(path, *arguments):
    """Outermost first: the address, the mapping's ID, and the function."""
    raw = run("go", "tool", "pprof", "-raw", *arguments, path).decode()
    found = {id: rest for id, *rest in re.findall(r"(?m)^ +(\d+): (0x\w+) M=(\d+) (\S+)", raw)}
    stack = re.search(r"(?m)^ +1 +1: ([\d ]+)$", raw)[1].split()
    return [found[id] for id in stack[::-1]], raw.split("Mappings\n")[1].splitlines()


@pytest.mark.parametrize("flags", LINKS, ids=" ".join)
@pytest.mark.parametrize("is_stored", [False, True], ids=["live", "stored"])
def test_pprof_names_the_frames_from_the_binary(pevd, tmp_path, flags, is_stored):
    program = build(tmp_path / "bin", *flags)
    path = pprof_of(pevd, Request().add([CUT, *program.stack, *named("in_kernel")]), is_stored)

    stack, mappings = locations(path)
    assert [name for *_, name in stack] == ["[cut]", *program.places, "in_kernel"]
    (offset, address, size), = segments(program.path)
    limit = (address + size + 4095) & ~4095
    number, first = mappings[0].split(": ", 1)  # Older versions of pprof number them anew.
    assert first == f"{address:#x}/{limit:#x}/{offset:#x} {program.path} {program.id} [FN]"
    assert [mapping for _, mapping, _ in stack[1:-1]] == [number] * 3

    addresses = [address for address, *_ in stack[1:-1]]
    assert run("addr2line", "-f", "-e", program.debug, *addresses).decode().split()[::2] == NAMES
    stack, _ = locations(path, "-symbolize=force", program.whole)
    assert [name for *_, name in stack] == ["[cut]", *NAMES, "in_kernel"]


def test_pprof_is_not_led_to_a_file_that_has_been_rebuilt(pevd, program, impostor):
    path = pevd.export(Request().add(program.stack), "pprof")
    shutil.copy(impostor.whole, program.path)
    assert [name for *_, name in locations(path)[0]] == program.places


@pytest.mark.parametrize("change, cause", [
    (lambda p: p["places"].pop(), "one item for each call"),
    (lambda p: p["places"][0].__setitem__(0, 9), "places[0] refers to nothing"),
    (lambda p: p["places"][0].__setitem__(1, 2**40), "places[0] is outside its mapping"),
    (lambda p: p["mappings"][0].pop("address"), "only some of"),
    (lambda p: p["mappings"][0].update(build_id="../../x"), "is not a build ID"),
])
def test_damaged_places_are_refused(pevd, program, change, cause):
    boot = json.loads(pevd.ctl("show", pevd.record(Request().add(program.stack))).stdout)
    change(boot["profile"])
    pevd.put("bad.json", json.dumps(boot))
    assert cause in pevd.ctl("profile", "-b", pevd.root / "bad.json", status=2).stderr
