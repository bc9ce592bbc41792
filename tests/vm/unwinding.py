# SPDX-License-Identifier: GPL-2.0
"""A guest for the tests of user stacks: its programs, and its stacks as pevd and perf have them."""

import base64
import gzip
import re
import shutil
from collections import Counter, defaultdict
from contextlib import contextmanager
from pathlib import Path

from callers import FALSE, PROVEN, Judge
from driving import python
from pevdev import arm64, cache, image, kernel, overlay, paths, proc

HZ = 199
HIT = "syscalls:sys_enter_sched_rr_get_interval"
SOURCES = paths.TESTS / "programs/unwinding"
WORKER = "/usr/libexec/pevd/pevd-worker"

# As Debian builds, but for these options.
BUILDS = {
    "plain": "",
    "static": "-static",
    "fixed": "-no-pie -fno-pie",
    "framed": "-fno-omit-frame-pointer -mno-omit-leaf-frame-pointer",
    "no-tables": "-fno-omit-frame-pointer -mno-omit-leaf-frame-pointer "
                 "-fno-asynchronous-unwind-tables -fno-unwind-tables",
}
GO_BUILDS = {"go": "exe", "go-pie": "pie"}
ARM64_BUILDS = {"signed": "-mbranch-protection=standard",
                "signed-b": "-mbranch-protection=pac-ret+leaf+b-key"}

# The boot is sampled as by default.
SETTINGS = """
[Daemon]
OffCpu=always
[Event cpu_clock]
Hz={hz}
[Event hits]
Source={hit}
Stack=yes
"""
PARAMETERS = " perf_persistent=cpu-clock,hz={hz},boot_hz=499,stack"


def programs(tools):
    builds = BUILDS | (ARM64_BUILDS if tools else {})
    commands = {"threads": f"{tools}g++ threads.cc",
                **{name: f"{tools}gcc stacks.c {options}" for name, options in builds.items()}}

    def build(out):
        for name, command in commands.items():
            proc.run([*command.split(), "-O2", "-Wall", "-Werror", "-o", out / name], cwd=SOURCES)
        for name, mode in GO_BUILDS.items():
            proc.run(["go", "build", f"-buildmode={mode}", "-o", out / name, "calls.go"],
                     cwd=SOURCES, env={"GOARCH": "arm64" if tools else "amd64", "CGO_ENABLED": "0",
                                       "GOCACHE": str(out / "cache")})
        shutil.rmtree(out / "cache")

    key = cache.key(cache.tree_key(SOURCES), *commands.values())
    return cache.artefact("unwinding", key, build)


class Unwinding:
    def __init__(self, guest, trees, tools, build_dir, scratch):
        self.guest, self.run, self.programs = guest, guest.run, trees[0] / "opt"
        self._trees, self._build_dir, self._scratch = trees, build_dir, scratch
        self.judge = Judge(self._find, tools)

    def _find(self, path):
        if path == "[vdso]":
            (self._scratch / "vdso").write_bytes(bytes.fromhex(python(self.guest, """
                line, = (line for line in open("/proc/self/maps") if "[vdso]" in line)
                start, end = (int(word, 16) for word in line.split()[0].split("-"))
                data = os.pread(os.open("/proc/self/mem", os.O_RDONLY), end - start, start)
                print(json.dumps(data.hex()))""")))
            return self._scratch / "vdso"
        if re.fullmatch("[0-9a-f]{40}", path):
            return self._find_by_build_id(bytes.fromhex(path))
        path = Path(path.removeprefix("/sysroot").removesuffix(" (deleted)"))
        found = (overlay.resolve(tree, path) for tree in self._trees if path.is_absolute())
        return next((file for file in found if file.is_file()), None)

    def _find_by_build_id(self, build_id):
        """The name of what was sampled while no daemon ran. Its note is in the first page."""
        for file in (file for tree in self._trees for file in tree.glob("usr/lib/*/*.so*")):
            if not file.is_symlink():
                with file.open("rb") as opened:
                    if build_id in opened.read(4096):
                        return file
        return None

    def fetch(self, command):
        return gzip.decompress(base64.b64decode(
            self.run(f"({command}\n) | gzip -1 | base64", 300).stdout))

    def places(self, arguments=""):
        """By task, the number of samples of each user stack.

        pevctl gives only functions. So for a moment the worker is one that returns its request.
        """
        request = self.fetch(f"""
            mv {WORKER} {WORKER}.real; trap 'mv {WORKER}.real {WORKER}' EXIT
            printf '#!/bin/sh\\nexec cat /proc/self/fd/0\\n' >{WORKER}; chmod +x {WORKER}
            pevctl profile --format pprof {arguments}""")
        stacks = defaultdict(Counter)
        for line in proc.output([self._build_dir / "tests/programs/print-places"],
                                stdin=request).splitlines():
            _, samples, _, task, *frames = line.split("\t")
            if frames:
                stacks[task][tuple((frame.split(" ", 1)[1], int(frame.split()[0], 16))
                                   for frame in frames)] += int(samples)
        return stacks

    def beside_perf(self, script):
        """The script's stacks as pevd has them, and as perf has."""
        before = self.places("--phase runtime")
        self.run(f"""
            cat >/run/script <<'END'\n{script}\nEND
            perf record -q -a -e cpu-clock -F {HZ} --call-graph dwarf --no-buildid -m 8M \\
                -o /run/perf.data bash -e /run/script >/dev/null""", 600)
        ours = {task: stacks - before[task]
                for task, stacks in self.places("--phase runtime").items()}

        theirs = defaultdict(Counter)
        printed = self.fetch("perf script -i /run/perf.data -F comm,ip,dso --no-inline "
                             "--max-stack 1000; rm /run/perf.data")
        for sample in printed.decode().strip().split("\n\n"):
            frames = [(path, int(place, 16)) for place, path in
                      re.findall(r"(?m)^\s+([0-9a-f]{1,12}) \((.*)\)$", sample)]
            # It can go on past the entry, and that is not held against it.
            while len(frames) > 1 and frames[-1][0] == "[unknown]":
                frames.pop()
            if frames:
                theirs[sample.split("\n")[0].strip()][tuple(reversed(frames))] += 1
        return ours, theirs

    def share(self, stacks):
        """That reach their thread's entry. Those that were folded have no stack to judge."""
        stacks = Counter({stack: n for stack, n in stacks.items() if stack[0][0] != "[folded]"})
        whole = self.judge.whole(stacks)
        return whole.total() / stacks.total()

    def describe(self, stacks):
        """Also where the others end."""
        ends = Counter()
        for stack, n in (stacks - self.judge.whole(stacks)).items():
            ends[show(stack[:2])] += n
        return f"{self.share(stacks):.1%} of {stacks.total()} whole; {dict(ends.most_common(8))}"

    def assert_true(self, stacks):
        """No caller is false, and each stack reaches an entry or says that it does not."""
        calls = self.judge.calls(stacks)
        print({verdict: len(pairs) for verdict, pairs in calls.items()})
        assert calls[PROVEN], "there was no call to judge"
        assert not calls[FALSE], "false callers:\n" + "\n".join(map(show, calls[FALSE]))
        unmarked = [stack for stack in stacks if stack[0][0] not in ("[cut]", "[folded]")
                    and not self.judge.reaches_entry(stack)]
        assert not unmarked, "cut, and not marked:\n" + "\n".join(map(show, unmarked))


def show(stack):
    return " ".join(f"{path.rsplit('/', 1)[-1]}+{offset:#x}" for path, offset in stack)


@contextmanager
def booted(boot, build_dir, scratch, flavour, append="", hz=HZ, shift=2, qemu_args=()):
    """The programs are in /opt. An instruction takes 2 ** shift ns, or None for the host's time.

    So a busy host cannot overload the guest, and a sample can fall on any instruction.
    """
    tools = f"{arm64.TRIPLET}-" if flavour in kernel.ARM64_FLAVOURS else ""
    folder = boot.image_for(flavour, image.Setup()).folder
    root, initrd = scratch / "root", scratch / "initrd"
    (initrd / "etc/pevd").mkdir(parents=True)
    (initrd / "etc/pevd/pevd.conf").write_text(SETTINGS.format(hz=hz, hit=HIT))
    shutil.copytree(initrd, root)
    shutil.copytree(programs(tools), root / "opt")

    if flavour.startswith("stock"):  # These only save time under emulation.
        append += " init_on_alloc=0 mitigations=off modprobe.blacklist=kvm_amd"
    else:
        append += PARAMETERS.format(hz=hz) + f" perf_persistent={HIT},name=hits,stack"
    options = {} if shift is None else {"cpus": 1, "icount": True}
    if options:
        qemu_args = [*qemu_args, "-icount", f"shift={shift},sleep=on"]
    with boot(kernel=flavour, overlay=root, initrd_overlay=initrd, append=append,
              qemu_args=qemu_args, **options) as guest:
        yield Unwinding(guest, [root, folder / "root", folder / "initrd"], tools, build_dir,
                        scratch)
