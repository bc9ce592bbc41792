# SPDX-License-Identifier: GPL-2.0
minutes_sources = files(
  'answer.c',
  'ask.c',
  'block.c',
  'chunk.c',
  'collect.c',
  'columns.c',
  'counts.c',
  'dates.c',
  'gather.c',
  'index.c',
  'merge.c',
  'named.c',
  'pack.c',
  'rewrite.c',
  'running.c',
  'samples.c',
  'stacks.c',
  'steps.c',
  'sums.c',
  'thin.c',
  'tidy.c',
  'writer.c',
)

minutes_uses = [model_dep, system_dep, dependency('libzstd'), dependency('zlib')]
minutes_dep = declare_dependency(
  link_with: static_library('minutes', minutes_sources, include_directories: includes,
                            dependencies: minutes_uses),
  include_directories: includes,
  dependencies: minutes_uses,
)
