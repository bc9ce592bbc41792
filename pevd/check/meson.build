# SPDX-License-Identifier: GPL-2.0
check_sources = files(
  'check.c',
)

check_uses = [history_dep, config_dep, cc.find_library('m')]
check_dep = declare_dependency(
  link_with: static_library('check', check_sources, include_directories: includes,
                            dependencies: check_uses),
  include_directories: includes,
  dependencies: check_uses,
)
