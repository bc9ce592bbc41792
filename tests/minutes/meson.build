# SPDX-License-Identifier: GPL-2.0
sanitized_minutes = static_library(
  'sanitized-minutes', minutes_sources,
  c_args: sanitize,
  override_options: ['optimization=0'],
  dependencies: minutes_dep.partial_dependency(compile_args: true, includes: true),
)

tool_sources = ['minutes-tool.c', 'describe.c', 'busy.c', 'print-answer.c']
executable('minutes-tool', tool_sources, c_args: sanitize, link_args: sanitize,
           link_with: [sanitized_minutes, sanitized], override_options: ['optimization=0'],
           dependencies: [minutes_dep, json_c])
# For hours of load, for measuring, and for guests.
minutes_tool = executable('minutes-tool-fast', tool_sources, dependencies: [minutes_dep, json_c],
                          install: true, install_dir: test_programs_dir)
