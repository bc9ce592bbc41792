# SPDX-License-Identifier: GPL-2.0
history_sources = files(
  'blame.c',
  'boot-record.c',
  'boots-resolve.c',
  'boots-store.c',
  'boots.c',
  'catalog-order.c',
  'catalog.c',
  'changes.c',
  'diff.c',
  'gzip.c',
  'kept.c',
  'kind.c',
  'listing.c',
  'parse.c',
  'record-format.c',
  'record-profile.c',
  'record-text.c',
  'schema.c',
  'skim.c',
  'unwatched.c',
)

history_uses = [export_dep, json_c, dependency('zlib')]
history_dep = declare_dependency(
  link_with: static_library('history', history_sources, include_directories: includes,
                            dependencies: history_uses),
  include_directories: includes,
  dependencies: history_uses,
)
