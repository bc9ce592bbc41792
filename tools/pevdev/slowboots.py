# SPDX-License-Identifier: GPL-2.0
"""Boots that wait for something known, and the first cause that `pevctl why` must give each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import qemu

UNITS = "etc/systemd/system"
SCRIPTS = "usr/local/bin"
# Where a boot that hangs leaves its record, and what `pevctl why --json` said meanwhile.
HUNG_RECORD, HUNG_ANSWER = "/run/hung.tar", "/run/hung.json"

Files = dict[str, str]


def unit(name: str, service: str, order: str = "", target: str = "multi-user.target") -> Files:
    """A service that the target wants, and waits for."""
    return {f"{UNITS}/{name}.service": f"[Unit]\n{order}\n[Service]\n{service}\n",
            f"{UNITS}/{target}.d/{name}.conf":
                f"[Unit]\nWants={name}.service\nAfter={name}.service\n"}


def oneshot(name: str, command: str, order: str = "", target: str = "multi-user.target") -> Files:
    return unit(name, f"Type=oneshot\nExecStart={command}", order, target)


def script(name: str, text: str) -> Files:
    return {f"{SCRIPTS}/{name}": f"#!/bin/bash\n{text}\n"}


def _rescue(command: str) -> Files:
    """Looks at the boot while it hangs, and then ends the hang."""
    return {**script("rescue", f"sleep @S@\npevctl record --now -o {HUNG_RECORD}\n"
                               f"pevctl why --json >{HUNG_ANSWER}\n{command}"),
            **unit("rescue-it", f"ExecStart=/{SCRIPTS}/rescue",
                   "DefaultDependencies=no\nAfter=pevd.service", "sysinit.target")}


# Nothing waits for these. The first ends during most slow boots, and the second outlasts all.
BYSTANDERS = {**unit("idler", "ExecStart=/bin/sleep 7", "DefaultDependencies=no", "sysinit.target"),
              **unit("dozer", "ExecStart=/bin/sleep 600", "DefaultDependencies=no",
                     "sysinit.target")}
BYSTANDER_UNITS = {"idler.service", "dozer.service"}


@dataclass(frozen=True)
class SlowBoot:
    """In its texts, @S@ is the delay in seconds and @MS@ in milliseconds."""
    name: str
    seconds: float
    cause: Mapping[str, str | None]  # keys of the first cause, and their values
    words: Sequence[str] = ()  # that its text must have
    root: Files = field(default_factory=dict)
    initrd: Files = field(default_factory=dict)
    append: str = ""
    qemu_args: Sequence[str] = ()
    hangs: bool = False
    needs_patches: bool = False

    def machine(self, scratch: Path, kernel: str = "patched",
                seconds: float | None = None) -> qemu.Machine:
        """With 0 seconds it is the same boot with the cause taking no time."""
        delay = self.seconds if seconds is None else seconds

        def filled(text: str) -> str:
            return text.replace("@S@", f"{delay:g}").replace("@MS@", f"{delay * 1000:.0f}")

        for folder, files in [("root", {**BYSTANDERS, **self.root}), ("initrd", self.initrd)]:
            for name, text in files.items():
                path = scratch / folder / name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(filled(text))
                path.chmod(0o755 if text.startswith("#!") else 0o644)

        return qemu.Machine(kernel=kernel, append=filled(self.append), overlay=scratch / "root",
                            initrd_overlay=scratch / "initrd" if self.initrd else None,
                            qemu_args=[filled(word) for word in self.qemu_args])

    def faults(self, why: Mapping[str, Any]) -> list[str]:
        """What is wrong with the result of `pevctl why --json`."""
        first = why["causes"][0]
        faults = [f"the first cause's {key} is {first[key]}"
                  for key, value in self.cause.items() if first[key] != value]
        faults += [f"its text lacks {word}" for word in self.words if word not in first["text"]]
        faults += [f"it names the sleep of {step['unit']}" for step in why["steps"]
                   if step["unit"] in BYSTANDER_UNITS and "do_nanosleep" in (step["stack"] or [])]
        return faults


def _command(name: str, service: str) -> dict[str, str | None]:
    return {"kind": "command", "name": name, "unit": f"{service}.service"}


_GONE = "dev-disk-by\\x2dlabel-gone.device"
_FSTAB = ("LABEL=gone /srv/gone ext4 nofail,x-systemd.before=local-fs.target,"
          "x-systemd.device-timeout={} 0 0\n")
_SLEEPER = oneshot("sleeper", "/bin/sleep @S@")
_ASK = "/usr/bin/busctl call org.pevd.Slow / org.pevd.Slow Ask"
_PING = "busctl call org.pevd.Slow / org.freedesktop.DBus.Peer Ping"

BOOTS = [
    SlowBoot("missing-disk", 12, {"kind": "device", "name": _GONE},
             ["LABEL=gone", "never came", "srv-gone.mount", "/etc/fstab"],
             {"etc/fstab": _FSTAB.format("@MS@001us")}),
    SlowBoot("hung-on-disk", 10, {"kind": "device", "name": _GONE},
             ["LABEL=gone", "has not come", "srv-gone.mount", "/etc/fstab"],
             {"etc/fstab": _FSTAB.format("10min"), **_rescue(f"systemctl stop '{_GONE}'")},
             hangs=True),
    SlowBoot("generator", 6, {"kind": "generator", "name": "/etc/systemd/system-generators/slow"},
             root={"etc/systemd/system-generators/slow": "#!/bin/sh\nsleep @S@\n"}),
    SlowBoot("twice", 6, _command(f"/{SCRIPTS}/prepare", "prepare"), root={
        **script("prepare", "[ -e /run/prepared ] || sleep @S@\ntouch /run/prepared"),
        **oneshot("prepare", f"/{SCRIPTS}/prepare"),
        **oneshot("first", "/bin/systemctl start second.service", "After=prepare.service"),
        f"{UNITS}/second.service": "[Unit]\nWants=prepare.service\nAfter=prepare.service\n"
                                   "[Service]\nType=oneshot\nExecStart=/bin/true\n"}),
    SlowBoot("socket", 6, _command("/bin/sleep", "lookup"), ["ExecStartPre=", "asker.service"], {
        f"{UNITS}/lookup.socket": "[Socket]\nListenStream=/run/lookup.sock\n",
        f"{UNITS}/lookup.service": "[Service]\nExecStartPre=/bin/sleep @S@\nExecStart=python3 -Ic "
                                   "'import socket; socket.socket(fileno=3).accept()[0].send("
                                   "bytes(1))'\n",
        **oneshot("asker", "python3 -Ic 'import socket; s = socket.socket(socket.AF_UNIX); "
                           "s.connect(\"/run/lookup.sock\"); s.recv(1)'",
                  "Wants=lookup.socket\nAfter=lookup.socket")}),
    SlowBoot("lock", 6, _command("/usr/bin/sleep", "holder"), ["waiter.service", "lock"], {
        **unit("holder", "Type=exec\nExecStart=/usr/bin/flock /run/pkg.lock sleep @S@"),
        **oneshot("waiter", "/bin/sh -c 'sleep 0.5; flock /run/pkg.lock true'",
                  "After=holder.service")}),
    SlowBoot("udev-helper", 8, {"kind": "helper", "name": f"/{SCRIPTS}/tune"},
             ["/devices/virtual/mem/zero", "/etc/udev/rules.d/99-tune.rules:1"], {
        **script("tune", "sleep @S@"),
        "etc/udev/rules.d/99-tune.rules":
            f'ACTION=="add", KERNEL=="zero", RUN+="/{SCRIPTS}/tune"\n',
        f"{UNITS}/sysinit.target.d/settle.conf": "[Unit]\nWants=systemd-udev-settle.service\n"}),
    SlowBoot("endless", 12, _command("/bin/sleep", "endless"), ["still asleep"],
             {**oneshot("endless", "/bin/sleep infinity"), **_rescue("systemctl stop endless")},
             hangs=True),
    SlowBoot("async-initcall", 4, {"kind": "async", "name": "pev_delay_async"},
             append="pev_test_initcall.async_ms=@MS@", needs_patches=True),
    SlowBoot("deferred-probe", 4, {"kind": "driver", "name": "pev_delay"},
             append="pev_test_initcall.probe_ms=@MS@", needs_patches=True),
    SlowBoot("slow-disk", 6, {"kind": "disk", "name": "vdb"}, ["reader.service"],
             oneshot("reader", "/bin/dd if=/dev/vdb of=/dev/null bs=4k count=1000 iflag=direct"),
             qemu_args=["-blockdev", "null-co,node-name=slow,read-zeroes=on,latency-ns=@MS@000",
                        "-device", "virtio-blk-pci,drive=slow,addr=0x10"]),
    SlowBoot("bus-call", 6, _command("/usr/libexec/pevd-tests/slow-service", "slow"),
             ["caller.service"], {
        "etc/dbus-1/system.d/slow.conf":
            '<busconfig><policy user="root"><allow own="org.pevd.Slow"/>'
            '<allow send_destination="org.pevd.Slow"/></policy></busconfig>\n',
        **unit("slow", "BusName=org.pevd.Slow\nExecStart=/usr/libexec/pevd-tests/slow-service @S@"),
        **unit("pinger", f"ExecStart=/bin/sh -c 'for i in 1 2 3 4; do sleep 1; {_PING}; done'",
               "After=slow.service"),
        **oneshot("caller", _ASK, "After=slow.service")}),
    SlowBoot("hog", 6, _command(f"/{SCRIPTS}/hog", "hog"), ["had the CPU"], {
        **script("hog", "end=$((${EPOCHREALTIME/./} + @MS@000))\nfor cpu in 1 2; do\n"
                        "while ((${EPOCHREALTIME/./} < end)); do :; done &\ndone\nwait"),
        **unit("hog", f"CPUSchedulingPolicy=fifo\nExecStart=/{SCRIPTS}/hog",
               "DefaultDependencies=no", "sysinit.target")}),
    SlowBoot("polling", 5, _command(f"/{SCRIPTS}/poll", "poller"), ["polled", "0.25"], {
        **script("poll", "end=$((${EPOCHREALTIME/./} + @MS@000))\n"
                         "while ((${EPOCHREALTIME/./} < end)); do sleep 0.25; done"),
        **oneshot("poller", f"/{SCRIPTS}/poll")}),
    SlowBoot("start-timeout", 5, _command("/bin/sleep", "mute"), ["killed"],
             unit("mute", "Type=notify\nTimeoutStartSec=@MS@001us\nExecStart=/bin/sleep 600")),
    SlowBoot("stop-timeout", 5, _command(f"/{SCRIPTS}/stubborn", "stubborn"),
             ["killed", "stopper.service"], {
        **script("stubborn", "trap '' TERM\nsystemd-notify --ready\nread -t 600 <> <(:)"),
        **unit("stubborn", "Type=notify\nNotifyAccess=all\nTimeoutStopSec=@MS@001us\n"
                           f"ExecStart=/{SCRIPTS}/stubborn"),
        **oneshot("stopper", "/bin/systemctl stop stubborn.service", "After=stubborn.service")}),
    SlowBoot("initramfs", 5, _command("/bin/sleep", "early"),
             initrd=oneshot("early", "/bin/sleep @S@",
                            "DefaultDependencies=no\nAfter=initrd-root-fs.target",
                            "initrd.target")),
    SlowBoot("second-chain", 8, _command("/bin/sleep", "sleeper"),
             root={**_SLEEPER, **oneshot("rival", "/bin/sleep 5")}),
    # Both sleep until the same moment, but for the 50 ms that make one of them the last.
    SlowBoot("no-saving", 6, _command(f"/{SCRIPTS}/until", "sleeper"), root={
        **script("until", "[ $1 = 0 ] && exit\n"
                          "left=$(($(</run/origin) + $1 * 1000 + $2 - ${EPOCHREALTIME/./}))\n"
                          "sleep ${left}e-6"),
        **oneshot("origin", "/bin/sh -c 'date +%%s%%6N >/run/origin'"),
        **oneshot("sleeper", f"/{SCRIPTS}/until @MS@ 50000", "After=origin.service"),
        **oneshot("rival", f"/{SCRIPTS}/until 6000 0", "After=origin.service")}),
]
