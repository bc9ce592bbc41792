# SPDX-License-Identifier: GPL-2.0
kernel_sources = files(
  'decoder.c',
  'pmu.c',
  'record.c',
  'rings.c',
)

kernel_uses = [model_dep, dependency('libtraceevent')]
kernel_dep = declare_dependency(
  link_with: static_library('kernel', kernel_sources, include_directories: includes,
                            dependencies: kernel_uses),
  include_directories: includes,
  dependencies: kernel_uses,
)
