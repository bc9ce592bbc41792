# SPDX-License-Identifier: GPL-2.0
# For <asm/types.h>, which clang does not look for when the target is BPF.
multiarch = run_command(cc.cmd_array(), '-print-multiarch', check: false).stdout().strip()

registers_size = cc.sizeof('bpf_user_pt_regs_t', prefix: '#include <linux/bpf_perf_event.h>')

# libbpf needs the BTF that -g makes. Most of the DWARF goes to a file that nothing uses.
bpf_headers = []
foreach name : ['counter', 'execs', 'off-cpu', 'peek', 'sampler', 'suspends', 'waits']
  object = custom_target(
    input: name + '.bpf.c',
    output: name + '.bpf.o',
    depfile: name + '.bpf.d',
    command: [
      find_program('clang'), '-target', host_machine.endian() == 'big' ? 'bpfeb' : 'bpfel',
      '-mcpu=v3', '-O2', '-g', '-gsplit-dwarf', '-Wall', '-Wextra', '-Wno-unused-parameter',
      get_option('werror') ? ['-Werror'] : [],
      '-fdebug-compilation-dir=.', '-DREGISTERS_SIZE=@0@'.format(registers_size),
      '-I', meson.current_source_dir() / '..', '-idirafter', '/usr/include' / multiarch,
      '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@',
    ],
  )

  # As a header, so that the compiler notes what depends on it.
  bpf_headers += custom_target(
    input: object,
    output: name + '-object.h',
    command: ['sh', '-c', 'od -An -v -tu1 "$0" | sed "s/[0-9][0-9]*/&,/g"', '@INPUT@'],
    capture: true,
  )
endforeach

kernel_sources = files(
  'bpf-ring.c',
  'bpf.c',
  'copy-ring.c',
  'counter.c',
  'decoder.c',
  'execs.c',
  'flight.c',
  'lockdown.c',
  'off-cpu.c',
  'pmu.c',
  'record.c',
  'rings.c',
  'sampler.c',
  'suspends.c',
  'task-layout.c',
  'tracefs.c',
  'wait-log.c',
  'wait-programs.c',
  'wait-reader.c',
) + bpf_headers

libbpf = dependency('libbpf', version: '>= 1.1')
kernel_uses = [model_dep, dependency('libtraceevent'), libbpf]
kernel_dep = declare_dependency(
  link_with: static_library('kernel', kernel_sources, include_directories: includes,
                            dependencies: kernel_uses),
  include_directories: includes,
  dependencies: kernel_uses,
)
