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
  'test-arguments',
  'test-base',
  'test-chain',
  'test-checkpoint',
  'test-collector',
  'test-decoder',
  'test-ingest',
  'test-mapped-files',
  'test-merge',
  'test-model',
  'test-processes',
  'test-properties',
  'test-system',
  'test-timeline',
]
  executable(name, name + '.c', name == 'test-collector' ? 'fake-kernel.c' : [],
             c_args: sanitize, link_args: sanitize, link_with: sanitized,
             override_options: ['optimization=0'], include_directories: includes,
             dependencies: unit_uses)
endforeach

# The target `waits` of tests/fuzz has it under the sanitizers.
executable('test-slicer', 'test-slicer.c', 'harness.c', dependencies: [cmocka, record_dep])

# Too much work to do under the sanitizers.
executable('test-bounds', 'test-bounds.c', unit_helpers, dependencies: [cmocka, collect_dep])
executable('test-busy-hour', 'test-busy-hour.c', 'fake-kernel.c', unit_helpers,
           dependencies: [cmocka, collect_dep, cc.find_library('m')])
