# SPDX-License-Identifier: GPL-2.0
denied_calls = custom_target(
  input: 'denied-calls.txt',
  output: 'denied-calls.h',
  command: ['sh', '-c', 'for call in $(grep -v "^#" "$0"); do echo "#ifdef __NR_$call"; ' +
                        'echo "DENY($call),"; echo "#endif"; done', '@INPUT@'],
  capture: true,
)

system_sources = files(
  'boot-mark.c',
  'boot-wait.c',
  'boot-watch.c',
  'call-filter.c',
  'child.c',
  'client.c',
  'cpus.c',
  'job-failures.c',
  'journal.c',
  'late-mounts.c',
  'overdue.c',
  'peer.c',
  'running-boot.c',
  'sandbox.c',
  'shutdown.c',
  'stop-jobs.c',
  'stop-tasks.c',
  'stop-watch.c',
  'systemd.c',
  'unit-jobs.c',
  'unit-watch-times.c',
  'unit-watch.c',
) + [denied_calls]

system_uses = [model_dep, dependency('libsystemd', version: '>= 252')]
system_dep = declare_dependency(
  link_with: static_library('system', system_sources, include_directories: includes,
                            dependencies: system_uses),
  include_directories: includes,
  dependencies: system_uses,
)
