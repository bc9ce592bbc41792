# SPDX-License-Identifier: GPL-2.0
"""A program keeps a secret on its stack, and the guest is searched for it."""

import io
import tarfile

from driving import PID, folded
from pevdev import proc

SECRET = 0x9d_e7_5e_c2_e7_c0_ff_53
AS_ADDRESS = SECRET & ((1 << 47) - 1)
# Without the ends, which change when it is taken for a return address.
FORMS = [SECRET.to_bytes(8, "little")[1:6], b"%x" % (AS_ADDRESS >> 8), b"%X" % (AS_ADDRESS >> 8),
         *(b"%d" % (number // 1000) for number in (SECRET, AS_ADDRESS))]
CORES = "/run/pevd/cores"
# It shows that the search finds the secret.
OWN_CORE = f"{CORES}/secretive"

# Each is dumped just after it has handled the program's samples. So is the program itself.
SCRIPT = f"""
    mkdir {CORES}; trap 'sysctl -q kernel.core_pattern=core fs.suid_dumpable=0' EXIT
    sysctl -q kernel.core_pattern={CORES}/%e fs.suid_dumpable=2
    ln -sf /opt/plain /run/secretive
    /run/secretive secret 1000000 {SECRET - 1:o} & program=$!
    dump() {{
        prlimit --pid $1 --core=unlimited; kill -ABRT $1
        while grep -qs '^State:.[^Z]' /proc/$1/status; do sleep 0.1; done
    }}
    until pevctl top --by task --limit 0 --last 1min | grep secretive; do sleep 1; done

    pevctl counts; dump $(pgrep -x pevd-unwind)
    sleep 1; pevctl counts; daemon=$({PID})
    cp /run/pevd/checkpoint /run/checkpoint.first
    dump $daemon
    sleep 1; until pevctl counts; do sleep 0.5; done
    dump $program

    for kind in folded pprof perf; do pevctl profile --format $kind -o /run/profile.$kind; done
    pevctl record -o /run/record.tar; pevctl status --json >/run/status.json
    journalctl -o export >/run/journal.export"""


def unpacked(name, data):
    """A file, and all that is packed in it."""
    yield name, data
    if data.startswith((b"\x1f\x8b", b"\x28\xb5\x2f\xfd")):
        plain = proc.output(["zstd", "-dc"], stdin=data).encode(errors="surrogateescape")
        yield from unpacked(f"{name}, unpacked", plain)
    elif data[257:262] == b"ustar":
        with tarfile.open(fileobj=io.BytesIO(data)) as archive:
            for member in filter(tarfile.TarInfo.isfile, archive):
                yield from unpacked(f"{name}/{member.name}", archive.extractfile(member).read())


def files_with_secret(machine):
    machine.run(SCRIPT, 300)
    assert any(stack[0] == "secretive" and "with_frame" in stack
               for stack in folded(machine.guest, "--phase runtime"))

    # Whatever has been written since the guest was made.
    files = dict(unpacked("", machine.fetch(f"""
        trap 'rm -r {CORES}' EXIT
        find / /run /dev/shm -xdev -type f -newer /opt/plain -print0 |
            tar --null -T - -c 2>/dev/null || [ $? = 1 ]""")))
    assert {"/run/pevd/checkpoint", "/run/record.tar"} <= set(files)
    assert f"{CORES}/pevd-unwind" not in files

    del files[""]
    return {name for name, data in files.items() if any(form in data for form in FORMS)}
