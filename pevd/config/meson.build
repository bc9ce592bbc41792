# SPDX-License-Identifier: GPL-2.0
config_sources = files(
  'budgets.c',
  'events.c',
  'files.c',
  'loader.c',
  'parameters.c',
  'sections.c',
  'settings.c',
  'syntax.c',
  'value.c',
)

config_uses = [model_dep, dependency('inih')]
config_dep = declare_dependency(
  link_with: static_library('config', config_sources, include_directories: includes,
                            dependencies: config_uses),
  include_directories: includes,
  dependencies: config_uses,
)
