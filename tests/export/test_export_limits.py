# SPDX-License-Identifier: GPL-2.0
"""What is too large to read leaves frames unnamed, and the export whole."""

import lzma
import os
import resource
import struct
import subprocess
import zlib

import pytest

from exporting import KERNEL, Object, Request, run
from programs import compile_to, frames, unnamed
from test_export_kernel import BASE, FOLDER, KALLSYMS, make_module

MIB = 1 << 20
SHF_COMPRESSED = 0x800
PACKERS = {".xz": "xz -0", ".gz": "gzip -1", ".zst": "zstd -1"}


def names_within(pevd, stack):
    """And the warnings. The worker has 64 MiB of address space, and three seconds of CPU time."""
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (64 * MIB,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (3, 3))

    return pevd.names_and_warnings(*stack, preexec_fn=limit)


def padded(path, size, packer):
    os.truncate(path, size)
    with path.open("rb") as plain:
        return run(*packer.split(), stdin=plain)


@pytest.fixture(scope="module")
def bomb():
    """The content of a compressed section of 300 MiB."""
    packer = zlib.compressobj(1)
    packed = b"".join(packer.compress(bytes(MIB)) for _ in range(300)) + packer.flush()
    return struct.pack("IIQQ", 1, 0, 300 * MIB, 1) + packed


def plant(path, section, content):
    """Make it that section's, and mark the section as compressed."""
    listing = subprocess.run(["readelf", "--sections", "--wide", path], capture_output=True,
                             text=True, check=True).stdout
    index = int(listing.partition(f"] {section} ")[0].rpartition("[")[2])
    data = bytearray(path.read_bytes())
    data += bytes(-len(data) % 8)
    header = struct.unpack_from("Q", data, 0x28)[0] + 64 * index
    struct.pack_into("QQQQ", data, header + 8, SHF_COMPRESSED, 0, len(data), len(content))
    path.write_bytes(data + content)


def test_a_vast_kallsyms_is_not_read(pevd):
    pevd.put("proc/kallsyms", KALLSYMS)
    os.truncate(pevd.root / "proc/kallsyms", 1 << 32)
    request = pevd.encode(Request().add([(Object(KERNEL), BASE)]))
    folded = run(pevd.worker, "profile", "folded", input=request, env=pevd.env,
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (128 << 20,) * 2))
    assert folded == b"task;[kernel]+%#x 1\n" % BASE


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_module_is_unpacked_up_to_the_limit_and_refused_past_it(pevd, tmp_path, suffix):
    path, text, _ = make_module(tmp_path)
    name = f"{FOLDER}/my_mod.ko{suffix}"

    pevd.put(name, padded(path, 20 * MIB, PACKERS[suffix]))
    assert names_within(pevd, [(text, 1)]) == (["work"], "")

    pevd.put(name, padded(path, 256 * MIB + 1, PACKERS[suffix]))
    names, warning = names_within(pevd, [(text, 1)])
    assert names == ["[my_mod]+0x1"] and name in warning and "more than 256 MiB" in warning


def test_a_module_that_would_unpack_to_64_gib_is_given_up_at_the_limit(pevd, tmp_path):
    # zstd's magic number, a frame of unknown size, and blocks that repeat one byte 128 Ki times.
    block = (128 << 10 << 3 | 2).to_bytes(3, "little") + b"x"
    pevd.put(f"{FOLDER}/my_mod.ko.zst", b"\x28\xb5\x2f\xfd\x00\x58" + block * (1 << 19))
    names, warning = names_within(pevd, [(make_module(tmp_path)[1], 1)])
    assert names == ["[my_mod]+0x1"] and "more than 256 MiB" in warning


@pytest.mark.parametrize("suffix", [".xz", ".zst"])
def test_a_module_that_asks_for_a_vast_window_is_refused(pevd, tmp_path, suffix):
    path, text, _ = make_module(tmp_path)
    vast = {"id": lzma.FILTER_LZMA2, "dict_size": 128 * MIB, "mf": lzma.MF_HC3}
    pevd.put(f"{FOLDER}/my_mod.ko{suffix}",
             lzma.compress(path.read_bytes(), filters=[vast]) if suffix == ".xz" else
             run("zstd", "--long=27", input=path.read_bytes()))
    names, warning = names_within(pevd, [(text, 1)])
    assert names == ["[my_mod]+0x1"] and "window of more than 64 MiB" in warning


@pytest.mark.parametrize("section", [".symtab", ".strtab", ".shstrtab"])
@pytest.mark.parametrize("is_apart", [False, True])
def test_a_compressed_table_is_never_unpacked(pevd, tmp_path, bomb, section, is_apart):
    holder = program = compile_to(tmp_path / "program")
    stack = frames(program, "hidden")
    if is_apart:
        holder = tmp_path / "program.debug"
        run("objcopy", "--only-keep-debug", program, holder)
        run("objcopy", "--strip-all", f"--add-gnu-debuglink={holder}", program)
    plant(holder, section, bomb)

    names, warning = names_within(pevd, stack)
    assert names == unnamed([(where, offset - 1) for where, offset in stack])
    assert f"{holder}: its symbols or strings are compressed" in warning


@pytest.mark.parametrize("section", [".shstrtab", ".dynstr"])
@pytest.mark.parametrize("job", ["keep", "find"])
def test_the_keeper_unpacks_no_table_either(pevd, tmp_path, bomb, section, job):
    program = compile_to(tmp_path / "program")
    where = frames(program, "main")[0][0]
    plant(program, section, bomb)
    (pevd.root / "run/pevd/found").mkdir()
    words = [word.encode() + b"\0" for word in ("0", "ab" * 20, "ab" * 20, "0", "", where.name)]

    # Not by a limit, since libelf carries on without a word where it gets no memory.
    peak = subprocess.run(
        ["time", "-f", "%M", pevd.keeper,
         *(["--find"] if job == "find" else ["0", where.identity, where.name])],
        input=b"".join(struct.pack("Q", len(word)) + word for word in words), env=pevd.env,
        capture_output=True, check=True).stderr
    assert int(peak) < 16 << 10


def test_packed_debug_information_is_not_looked_into(pevd, tmp_path, bomb):
    program = compile_to(tmp_path / "program", "-g")
    (tmp_path / "bomb").write_bytes(bomb)
    run("objcopy", *(f"--add-section={name}={tmp_path}/bomb"
                     for name in (".gnu_debugdata", ".zdebug_str")), program)
    stack = frames(program, "hidden")
    plant(program, ".debug_info", bomb)
    assert names_within(pevd, stack) == (["hidden"], "")
