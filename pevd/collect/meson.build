# SPDX-License-Identifier: GPL-2.0
collect_sources = files(
  'anonymous.c',
  'batch.c',
  'bpf-scan.c',
  'checkpoint.c',
  'collector.c',
  'comms.c',
  'ingest-initcall.c',
  'ingest-off-cpu.c',
  'ingest-sample.c',
  'ingest-side-band.c',
  'ingest-stack.c',
  'ingest.c',
  'lookahead.c',
  'mapped-files.c',
  'memo.c',
  'merge.c',
  'module-scan.c',
  'own-records.c',
  'processes.c',
  'rare-log.c',
  'rescan-process.c',
  'rescan.c',
  'roles.c',
  'sampled.c',
  'sleeps.c',
  'state.c',
  'user-chain.c',
  'user-stacks.c',
)

xxhash = dependency('libxxhash').partial_dependency(compile_args: true)
collect_uses = [sources_dep, dependency('zlib'), xxhash]
collect_dep = declare_dependency(
  link_with: static_library('collect', collect_sources, include_directories: includes,
                            dependencies: collect_uses),
  include_directories: includes,
  dependencies: collect_uses,
)
