# SPDX-License-Identifier: GPL-2.0
unwind_sources = files(
  'arm64-code.c',
  'code-file.c',
  'copies.c',
  'frame-row.c',
  'frame-table.c',
  'go-table.c',
  'machine.c',
  'rule.c',
  'rules.c',
  'sleepers.c',
  'term.c',
  'unwinder.c',
  'walk.c',
)

unwind_uses = [model_dep, store_dep]
unwind_dep = declare_dependency(
  link_with: static_library('unwind', unwind_sources, include_directories: includes,
                            dependencies: unwind_uses),
  include_directories: includes,
  dependencies: unwind_uses,
)
