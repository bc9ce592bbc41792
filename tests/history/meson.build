# SPDX-License-Identifier: GPL-2.0
sanitized_history = static_library(
  'sanitized-history',
  history_sources, check_sources, '../../pevd/symbols/sysroot.c',
  c_args: sanitize,
  override_options: ['optimization=0'],
  include_directories: includes,
  dependencies: [json_c, dependency('zlib')],
)

executable('record-tool', 'record-tool.c', c_args: sanitize, link_args: sanitize,
           link_with: [sanitized_history, sanitized], override_options: ['optimization=0'],
           include_directories: includes,
           dependencies: [json_c, dependency('zlib'), cc.find_library('m')])
