# SPDX-License-Identifier: GPL-2.0
executable('record-tool', 'record-tool.c', history_sources, '../../pevd/symbols/sysroot.c',
           c_args: sanitize, link_args: sanitize, link_with: sanitized,
           override_options: ['optimization=0'], include_directories: includes,
           dependencies: [json_c, dependency('zlib')])
