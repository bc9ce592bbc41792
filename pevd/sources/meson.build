# SPDX-License-Identifier: GPL-2.0
sources_sources = files(
  'clocks.c',
  'ledger.c',
  'own-cpus.c',
  'own-gaps.c',
  'own-pinned.c',
  'own-take.c',
  'own.c',
  'perf-cpu.c',
  'quirks.c',
  'recipe.c',
  'sources.c',
)

sources_uses = [kernel_dep, config_dep, system_dep, dependency('zlib')]
sources_dep = declare_dependency(
  link_with: static_library('sources', sources_sources, include_directories: includes,
                            dependencies: sources_uses),
  include_directories: includes,
  dependencies: sources_uses,
)
