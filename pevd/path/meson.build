# SPDX-License-Identifier: GPL-2.0
path_sources = files(
  'annotate.c',
  'cause-words.c',
  'causes.c',
  'goal.c',
  'graph.c',
  'job-links.c',
  'jobs.c',
  'links.c',
  'nodes.c',
  'path.c',
  'roles.c',
  'savings.c',
  'sleeps.c',
  'step-words.c',
  'stop-graph.c',
  'stop-words.c',
  'stops.c',
  'tally.c',
  'walk.c',
)

path_uses = [model_dep]
path_dep = declare_dependency(
  link_with: static_library('path', path_sources, include_directories: includes,
                            dependencies: path_uses),
  include_directories: includes,
  dependencies: path_uses,
)
