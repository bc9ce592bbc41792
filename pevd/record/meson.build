# SPDX-License-Identifier: GPL-2.0
record_sources = files(
  'collected.c',
  'file.c',
  'gzip.c',
  'input.c',
  'json-read.c',
  'json-write.c',
  'layout.c',
  'live.c',
  'mailboxes.c',
  'record-tar.c',
  'record.c',
  'recorder-jobs.c',
  'recorder-machine.c',
  'recorder-root.c',
  'recorder-soft.c',
  'recorder-sources.c',
  'recorder-units.c',
  'recorder.c',
  'sampled.c',
  'slicer-actors.c',
  'slicer-threads.c',
  'slicer.c',
  'tables-read.c',
  'tables-write.c',
  'validate.c',
  'waits.c',
)

record_uses = [collect_dep, system_dep, dependency('libzstd'), dependency('yajl'),
               dependency('zlib')]
record_dep = declare_dependency(
  link_with: static_library('record', record_sources, include_directories: includes,
                            dependencies: record_uses),
  include_directories: includes,
  dependencies: record_uses,
)
