# SPDX-License-Identifier: GPL-2.0
"""Each patch builds alone, with the option on and off, and without a warning.

Most patches touch a header that most of the kernel includes, and linking every prefix takes over an
hour on two cores. So for each prefix, this compiles the files that the series touches and one that
only uses its headers, and checks that none needs a symbol from a later patch.

With --kernel latest this is the main series, and otherwise the backport.
"""

import re
from pathlib import Path

import pytest

from pevdev import cache, kernel, proc, series, source
from pevdev.kbuild import ARM64, X86_64, Build

OPTION = "PERF_PERSISTENT_EVENTS"
CONFIG = Path(__file__).with_name("minimal.config").read_text()
# The backport has no patch that these lack.
PATCHES = series.read(series.MAIN)

TOUCHED = {name.decode() for patch in PATCHES
           for name in re.findall(rb"(?m)^\+\+\+ b/(?!kernel/events/|tools/)(\S+)\.c$", patch.diff)}
# idle.c is compiled as part of build_policy.c.
OBJECTS = sorted(f"{name}.o" for name in TOUCHED - {"kernel/sched/idle"} | {"mm/oom_kill"})
# These compile only with options that not every kind of kernel can have.
OPTIONAL = ("kernel/crash_core", "arch/x86/kernel/callthunks")
FOR_OPTIONAL = "".join(f"CONFIG_{name}=y\n" for name in [
    "KEXEC", "CRASH_DUMP", "CPU_MITIGATIONS", "MITIGATION_RETPOLINE", "MITIGATION_RETHUNK",
    "MITIGATION_CALL_DEPTH_TRACKING"])


@pytest.fixture(scope="module")
def linux(pytestconfig):
    return kernel.source_of(pytestconfig.getoption("kernel"))


@pytest.fixture(scope="module")
def patches(linux):
    return series.read(linux.patch_folder)


@pytest.fixture(scope="module")
def tree(linux):
    """A copy of the source, so that stepping through the series rebuilds no guest kernel."""
    repository, home = linux.repository(), linux.folder / "series"
    with cache.locked(home / "lock"):
        yield source.WorkTree(repository, home / "src", home / "index")


def configured(tree, applied, state):
    # A patch that only prepares the ground may come before the one that adds the option.
    exists = any(f"\n+config {OPTION}\n".encode() in patch.diff for patch in applied)
    setting = f"CONFIG_{OPTION}=y" if exists and state == "on" else f"# CONFIG_{OPTION} is not set"

    tree.check_out(applied)
    build = Build(tree, tree.path.parent / f"build-{state}")
    build.configure(f"{CONFIG}{FOR_OPTIONAL}{setting}\n")
    return build


def make(build, *targets):
    assert re.findall(r"(?im)^.*\bwarning:.*$", build.make(*targets)) == []


def compile_objects(build, objects):
    """Returns the global symbols that the objects define, and those that they need."""
    make(build, "kernel/events/", *objects)
    listing = proc.output(["nm", "--extern-only", "kernel/events/built-in.a", *objects],
                          cwd=build.folder)
    symbols = re.findall(r"(?m)^[0-9a-f ]{8,16} (\w) (\S+)$", listing)
    defined = {name for kind, name in symbols if kind != "U"}
    return defined, {name for _, name in symbols} - defined


def compile_prefix(tree, prefix, state):
    return compile_objects(configured(tree, prefix, state), OBJECTS)


@pytest.fixture(scope="module")
def new_symbols(tree, patches):
    whole, pristine = (compile_prefix(tree, prefix, "on")[0] for prefix in (patches, []))
    assert "perf_persistent_init" in whole - pristine
    return whole - pristine


@pytest.mark.parametrize("state", ["on", "off"])
@pytest.mark.parametrize("last", range(len(PATCHES)), ids=[patch.name for patch in PATCHES])
def test_a_patch_compiles_and_needs_no_later_one(tree, patches, new_symbols, last, state):
    titles = [patch.title for patch in PATCHES[:last + 1]]
    _, needed = compile_prefix(tree, [patch for patch in patches if patch.title in titles], state)
    assert needed & new_symbols == set()


def test_a_whole_kernel_links_with_the_option_off(tree, patches):
    """With it on, the guests' kernels show that."""
    make(configured(tree, patches, "off"), "vmlinux")


def without(*names):
    return "".join(f"# CONFIG_{name} is not set\n" for name in names)


# The architecture, what differs from minimal.config, the files that such a kernel lacks, and the
# symbols. On x86 every SMP kernel has hotplug.
VARIANTS = {
    "up-32-bit": (X86_64, without("64BIT", "SMP", "HOTPLUG_CPU", "CC_OPTIMIZE_FOR_SIZE")
                  + "CONFIG_CC_OPTIMIZE_FOR_PERFORMANCE=y\n", (), r"__u?(div|mod)di3|cpus_read_"),
    "no-hotplug": (ARM64, without("HOTPLUG_CPU"), ("arch/x86",), r"cpus_read_"),
    "no-tracing": (X86_64, without("FTRACE", "FTRACE_SYSCALLS", "EVENT_TRACING", "FUNCTION_TRACER",
                                   "FUNCTION_GRAPH_TRACER", "DYNAMIC_FTRACE", "MODULES", "CGROUPS"),
                   ("kernel/trace",), r".*(ftrace|fgraph|tracepoint|perf_trace|module_notifier)"),
    "preempt": (X86_64, without("PREEMPT_NONE") + "CONFIG_PREEMPT=y\n", (), r"$"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_series_compiles_in_another_kind_of_kernel(tree, patches, variant):
    arch, options, absent_files, absent_symbols = VARIANTS[variant]
    tree.check_out(patches)
    build = Build(tree, tree.path.parent / f"build-{'arm64' if arch == ARM64 else 'other'}", arch)
    build.configure(f"{CONFIG}CONFIG_{OPTION}=y\n{options}")

    defined, needed = compile_objects(
        build, [name for name in OBJECTS if not name.startswith(absent_files + OPTIONAL)])
    assert "perf_persistent_init" in defined
    assert [name for name in needed
            if re.match(f"pev_|_*perf_persistent_|{absent_symbols}", name)] == []
