# SPDX-License-Identifier: GPL-2.0
check_sources = files(
  'budget-uses.c',
  'budgets.c',
  'causes.c',
  'check.c',
  'comparison.c',
  'course.c',
  'describe.c',
  'detect.c',
  'evidence.c',
  'explain.c',
  'findings.c',
  'fleet-batch.c',
  'fleet-budgets.c',
  'fleet-findings.c',
  'fleet-groups.c',
  'fleet-open.c',
  'fleet-past.c',
  'fleet-proof.c',
  'fleet-scores.c',
  'fleet.c',
  'growth.c',
  'judge.c',
  'metrics.c',
  'onset.c',
  'past-store.c',
  'past.c',
  'scores.c',
  'statistics.c',
)

check_uses = [history_dep, config_dep, cc.find_library('m')]
check_dep = declare_dependency(
  link_with: static_library('check', check_sources, include_directories: includes,
                            dependencies: check_uses),
  include_directories: includes,
  dependencies: check_uses,
)
