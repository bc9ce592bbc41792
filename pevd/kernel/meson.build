# SPDX-License-Identifier: GPL-2.0
# For <asm/types.h>, which clang does not look for when the target is BPF.
multiarch = run_command(cc.cmd_array(), '-print-multiarch', check: false).stdout().strip()

off_cpu_object = custom_target(
  input: 'off-cpu.bpf.c',
  output: 'off-cpu.bpf.o',
  depfile: 'off-cpu.bpf.d',
  command: [
    find_program('clang'), '-target', host_machine.endian() == 'big' ? 'bpfeb' : 'bpfel',
    '-mcpu=v3', '-O2', '-g', '-Wall', '-Wextra', '-Wno-unused-parameter',
    get_option('werror') ? ['-Werror'] : [],
    '-fdebug-compilation-dir=.',
    '-I', meson.current_source_dir() / '..', '-idirafter', '/usr/include' / multiarch,
    '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@',
  ],
)

# As a header, so that the compiler notes that it depends on the object.
off_cpu_header = custom_target(
  input: off_cpu_object,
  output: 'off-cpu-object.h',
  command: ['sh', '-c', 'od -An -v -tu1 "$0" | sed "s/[0-9][0-9]*/&,/g"', '@INPUT@'],
  capture: true,
)

kernel_sources = files(
  'decoder.c',
  'off-cpu.c',
  'pmu.c',
  'record.c',
  'rings.c',
) + off_cpu_header

libbpf = dependency('libbpf', version: '>= 1.1')
kernel_uses = [model_dep, dependency('libtraceevent'), libbpf]
kernel_dep = declare_dependency(
  link_with: static_library('kernel', kernel_sources, include_directories: includes,
                            dependencies: kernel_uses),
  include_directories: includes,
  dependencies: kernel_uses,
)
