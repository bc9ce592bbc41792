# SPDX-License-Identifier: GPL-2.0
sanitize = ['-fsanitize=address,undefined', '-fno-sanitize-recover=all']
if not cc.has_multi_link_arguments(sanitize)
  sanitize = []
endif

unit_uses = [cmocka, dependency('libsystemd'), dependency('libtraceevent'), dependency('zlib'),
             dependency('inih'), libbpf]
unit_helpers = files('harness.c', 'records.c')

# An archive, so that a test can replace a whole file of it with functions of its own.
sanitized = static_library(
  'sanitized',
  base_sources, model_sources, kernel_sources, collect_sources, system_sources,
  config_sources, sources_sources,
  '../../pevd/cli/arguments.c',
  '../../pevd/daemon/digest.c',
  '../../pevd/daemon/reading-format.c',
  unit_helpers,
  c_args: sanitize,
  override_options: ['optimization=0'],
  include_directories: includes,
  dependencies: unit_uses,
)

foreach name : [
  'read-checkpoint',
  'read-ledger',
  'read-summary',
  'read-timestamp',
  'test-arguments',
  'test-base',
  'test-chain',
  'test-checkpoint',
  'test-collector',
  'test-decoder',
  'test-digest',
  'test-ingest',
  'test-mapped-files',
  'test-merge',
  'test-model',
  'test-processes',
  'test-properties',
  'test-system',
  'test-task-layout',
  'test-timeline',
  'test-unit-watch',
  'test-user-stacks',
]
  executable(name, name + '.c', name == 'test-collector' ? 'fake-kernel.c' : [],
             c_args: sanitize, link_args: sanitize, link_with: sanitized,
             override_options: ['optimization=0'], include_directories: includes,
             dependencies: unit_uses)
endforeach

# The unwinder is given these programs' own stacks, which are taken in a way that only x86-64 has.
sanitized_unwind = static_library(
  'sanitized-unwind', unwind_sources, store_sources, 'stack-ring.c',
  c_args: sanitize,
  override_options: ['optimization=0'],
  include_directories: includes,
)
unwinder_uses = [cmocka, dependency('libelf')]

without_index = executable('without-index', 'read-summary.c', link_with: sanitized,
                           link_args: sanitize + '-Wl,--no-eh-frame-hdr',
                           include_directories: includes, dependencies: unit_uses)
executable('test-frame-table', 'test-frame-table.c', 'harness.c',
           c_args: '-DPROGRAM_WITHOUT_INDEX="@0@"'.format(without_index.full_path()),
           link_depends: without_index, dependencies: [cmocka, unwind_dep, dependency('libdw')])

if host_machine.cpu_family() == 'x86_64'
  subjects = static_library('subjects', 'shots.c', 'subjects.c', 'subjects-x86.S',
                            c_args: ['-O2', '-fomit-frame-pointer'], include_directories: includes)
  with_entry = shared_library('with-entry', 'subjects-x86.S',
                              link_args: ['-Wl,-e,subject_bare,--no-as-needed', '-lc'])

  foreach name : ['test-copies', 'test-unwind']
    executable(name, name + '.c', 'asking.c',
               c_args: sanitize + '-DLIBRARY_WITH_ENTRY="@0@"'.format(with_entry.full_path()),
               link_args: sanitize + '-Wl,-z,lazy', link_depends: with_entry,
               link_with: [subjects, sanitized_unwind, sanitized],
               override_options: ['optimization=0'], include_directories: includes,
               dependencies: unwinder_uses)
  endforeach
endif

# The target `waits` of tests/fuzz has it under the sanitizers.
executable('test-slicer', 'test-slicer.c', 'harness.c', dependencies: [cmocka, record_dep])

# Too much work to do under the sanitizers.
executable('test-bounds', 'test-bounds.c', unit_helpers, dependencies: [cmocka, collect_dep])
executable('test-busy-hour', 'test-busy-hour.c', 'fake-kernel.c', unit_helpers,
           dependencies: [cmocka, collect_dep, cc.find_library('m')])
