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
  'record-tar.c',
  'record.c',
  'recorder-machine.c',
  'recorder-units.c',
  'recorder.c',
  'sampled.c',
  'tables-read.c',
  'tables-write.c',
  'validate.c',
)

record_uses = [model_dep, system_dep, dependency('libzstd'), dependency('yajl'), dependency('zlib')]
record_dep = declare_dependency(
  link_with: static_library('record', record_sources, include_directories: includes,
                            dependencies: record_uses),
  include_directories: includes,
  dependencies: record_uses,
)
