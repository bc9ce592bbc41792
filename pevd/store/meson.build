# SPDX-License-Identifier: GPL-2.0
history_sources = files(
  'amend.c',
  'catalog-order.c',
  'catalog.c',
  'convert.c',
  'kept.c',
  'kind.c',
  'listing.c',
  'marks.c',
  'naming.c',
  'store.c',
  'usual.c',
)

history_uses = [record_dep, symbols_dep]
history_dep = declare_dependency(
  link_with: static_library('history', history_sources, include_directories: includes,
                            dependencies: history_uses),
  include_directories: includes,
  dependencies: history_uses,
)
