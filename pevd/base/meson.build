# SPDX-License-Identifier: GPL-2.0
base_sources = files(
  'arena.c',
  'buffer.c',
  'file.c',
  'log.c',
  'pool.c',
  'progress.c',
  'span.c',
  'table.c',
  'text.c',
  'timestamp.c',
  'unit-name.c',
)

base_uses = [dependency('threads')]
base_dep = declare_dependency(
  link_with: static_library('base', base_sources, include_directories: includes,
                            dependencies: base_uses),
  include_directories: includes,
  dependencies: base_uses,
)
