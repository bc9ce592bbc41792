# SPDX-License-Identifier: GPL-2.0
# ./dev soak fuzz has a build of its own, in which clang instruments everything for libFuzzer. In any
# other, replay.c drives the targets, and they take the parsers from the unit tests' sanitized build.
if '-fsanitize=fuzzer-no-link' in get_option('c_args')
  how = {'link_args': ['-fsanitize=fuzzer']}
  plain = {}
  parsers = static_library('reading', '../../pevd/daemon/reading-format.c',
                           include_directories: includes)
  driver = []
  minutes = []
  unwinder = static_library('stack-ring', '../unit/stack-ring.c', include_directories: includes)
else
  how = {'c_args': sanitize, 'link_args': sanitize, 'override_options': ['optimization=0']}
  plain = how
  parsers = [sanitized_history, sanitized]
  unwinder = sanitized_unwind
  minutes = sanitized_minutes
  driver = static_library('replay', 'replay.c', include_directories: includes)
endif

kernel_parser = custom_target(
  output: ['param.c', 'persistent.h', 'perf_persistent.h'],
  depfile: 'param.d',
  command: [files('extract-parser.sh'), meson.project_source_root() / 'kernel-patches', '@OUTDIR@'],
)

shared = static_library(
  'fuzz',
  'fuzz.c', 'json-mutator.c', 'paths.c', 'states.c',
  '../../pevd/symbols/eh-frame.c',
  '../../pevd/symbols/mini-debug.c', '../../pevd/symbols/perf-map.c',
  '../../pevd/symbols/unpack.c',
  '../../pevd/symbols/kallsyms.c', '../../pevd/symbols/symtab.c',
  kwargs: plain, include_directories: includes, dependencies: json_c,
)
kernel_side = static_library(
  'kernel-side',
  'kernel-shim.c', kernel_parser,
  c_args: plain.get('c_args', []) + ['-include', meson.current_source_dir() / 'kernel-shim.h',
                                     '-Wno-sign-compare', '-Wno-shadow'],
  override_options: plain.get('override_options', []),
)
flight = static_library(
  'flight-parts', flight_sources, '../../pevd/render/death.c', kwargs: plain,
  dependencies: render_dep.partial_dependency(compile_args: true, includes: true),
)
commands = static_library('commands', objects: pevctl.extract_all_objects(recursive: false))

targets = {
  'checkpoint': {'uses': collect_dep},
  'flight': {'uses': [render_dep, declare_dependency(link_args: '-Wl,--wrap=binary_load')],
             'code': flight},
  'frames': {'uses': symbols_dep},
  'go': {'uses': unwind_dep, 'code': unwinder},
  'handover': {'uses': collect_dep},
  'history': {'uses': minutes_dep, 'code': minutes},
  'jit': {'uses': symbols_dep},
  'kallsyms': {'uses': symbols_dep},
  'minidebug': {'uses': symbols_dep},
  'parameters': {'uses': base_dep, 'code': kernel_side, 'sources': kernel_parser[1]},
  'record': {'uses': [render_dep, flight_dep], 'code': commands},
  'request': {'uses': unwind_dep, 'code': unwinder, 'sources': 'unwinding.c'},
  'ring': {'uses': collect_dep},
  'settings': {'uses': config_dep},
  'tables': {'uses': unwind_dep, 'code': unwinder, 'sources': 'unwinding.c'},
  'waits': {'uses': [record_dep, path_dep]},
}

fuzzers = []
foreach name, target : targets
  fuzzers += executable('fuzz-' + name, 'fuzz-' + name + '.c', target.get('sources', []),
                        link_whole: driver, link_with: [shared, target.get('code', []), parsers],
                        dependencies: target['uses'], kwargs: how)
endforeach

fuzzers += executable('make-checkpoint', 'make-checkpoint.c', link_with: [shared, parsers],
                      dependencies: collect_dep, kwargs: plain)
alias_target('fuzzers', fuzzers, pevctl, minutes_tool)
