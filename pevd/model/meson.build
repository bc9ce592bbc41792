# SPDX-License-Identifier: GPL-2.0
model_sources = files(
  'boot-id.c',
  'boot.c',
  'cgroup.c',
  'chain.c',
  'executor.c',
  'explanation.c',
  'fold-finish.c',
  'fold-step.c',
  'fold.c',
  'format.c',
  'hit-fields.c',
  'jobs.c',
  'phase.c',
  'profile.c',
  'query.c',
  'ranking.c',
  'root-device.c',
  'selection.c',
  'slices.c',
  'soft-span.c',
  'space.c',
  'task-times.c',
  'timeline.c',
  'totals.c',
  'unit-starts.c',
  'waits.c',
)

model_uses = [base_dep]
model_dep = declare_dependency(
  link_with: static_library('model', model_sources, include_directories: includes,
                            dependencies: model_uses),
  include_directories: includes,
  dependencies: model_uses,
)
