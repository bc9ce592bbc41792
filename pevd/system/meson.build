# SPDX-License-Identifier: GPL-2.0
system_sources = files(
  'boot-wait.c',
  'boot-watch.c',
  'child.c',
  'cpus.c',
  'journal.c',
  'shutdown.c',
  'peer.c',
  'systemd.c',
  'unit-watch.c',
)

system_uses = [model_dep, dependency('libsystemd', version: '>= 252')]
system_dep = declare_dependency(
  link_with: static_library('system', system_sources, include_directories: includes,
                            dependencies: system_uses),
  include_directories: includes,
  dependencies: system_uses,
)
