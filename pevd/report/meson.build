# SPDX-License-Identifier: GPL-2.0
report_sources = files(
  'report.c',
)

report_uses = [check_dep]
report_dep = declare_dependency(
  link_with: static_library('report', report_sources, include_directories: includes,
                            dependencies: report_uses),
  include_directories: includes,
  dependencies: report_uses,
)
