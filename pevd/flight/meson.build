# SPDX-License-Identifier: GPL-2.0
flight_sources = files(
  'area.c',
  'flight.c',
  'hits.c',
  'last.c',
  'minutes.c',
  'place.c',
  'replay.c',
  'symbols.c',
  'whole.c',
)

flight_uses = [minutes_dep, record_dep, symbols_dep]
flight_dep = declare_dependency(
  link_with: static_library('flight', flight_sources, include_directories: includes,
                            dependencies: flight_uses),
  include_directories: includes,
  dependencies: flight_uses,
)
