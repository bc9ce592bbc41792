# SPDX-License-Identifier: GPL-2.0
executable(
  'pevctl',
  'arguments.c',
  'client.c',
  'counts.c',
  'events.c',
  'functions.c',
  'grid.c',
  'json.c',
  'main.c',
  'profile.c',
  'screen.c',
  'status.c',
  'top.c',
  dependencies: [symbols_dep, system_dep, dependency('json-c', version: '>= 0.14')],
  install: true,
)
