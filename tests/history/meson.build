# SPDX-License-Identifier: GPL-2.0
sanitized_history = static_library(
  'sanitized-history',
  record_sources, history_sources, path_sources, analysis_sources,
  '../../pevd/render/boot-profile.c', '../../pevd/symbols/sysroot.c',
  '../../pevd/symbols/addresses.c', '../../pevd/symbols/late-names.c',
  c_args: sanitize,
  override_options: ['optimization=0'],
  dependencies: analysis_dep.partial_dependency(compile_args: true, includes: true),
)

executable('record-tool', 'record-tool.c', c_args: sanitize, link_args: sanitize,
           link_with: [sanitized_history, sanitized], override_options: ['optimization=0'],
           dependencies: analysis_dep)
