# SPDX-License-Identifier: GPL-2.0
minutes_sources = files(
  'chunk.c',
  'named.c',
)

minutes_uses = [model_dep, system_dep, dependency('libzstd'), dependency('zlib')]
minutes_dep = declare_dependency(
  link_with: static_library('minutes', minutes_sources, include_directories: includes,
                            dependencies: minutes_uses),
  include_directories: includes,
  dependencies: minutes_uses,
)
