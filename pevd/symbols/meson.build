# SPDX-License-Identifier: GPL-2.0
# Apart from the rest, because pevd-keep goes into the initramfs and may need only libelf.
store_sources = files(
  'debugfile.c',
  'early-copies.c',
  'eh-entry.c',
  'elffile.c',
  'find.c',
  'found.c',
  'identity.c',
  'keep-file.c',
  'keep-jit.c',
  'refusal.c',
  'rooted.c',
  'roots.c',
  'sampled-file.c',
  'store-index.c',
  'store-ranges.c',
  'store-variants.c',
  'store-write.c',
  'store.c',
  'sysroot.c',
)

# Of libdw, only the constants in <dwarf.h>.
store_uses = [base_dep, dependency('libelf'),
              dependency('libdw').partial_dependency(compile_args: true)]
store_dep = declare_dependency(
  link_with: static_library('store', store_sources, include_directories: includes,
                            dependencies: store_uses),
  include_directories: includes,
  dependencies: store_uses,
)

symbols_sources = files(
  'addresses.c',
  'binary.c',
  'debuginfod.c',
  'demangle.c',
  'eh-frame.c',
  'file-symbols.c',
  'functions.c',
  'kallsyms.c',
  'kernel-lookup.c',
  'late-names.c',
  'mappings.c',
  'mini-debug.c',
  'module-table.c',
  'module.c',
  'modulefile.c',
  'namer.c',
  'perf-map.c',
  'symtab.c',
  'unpack.c',
)

symbols_uses = [
  model_dep,
  store_dep,
  cc.find_library('iberty'),
  dependency('liblzma'),
  dependency('libzstd'),
  dependency('zlib'),
  dependency('libxxhash').partial_dependency(compile_args: true),
]
symbols_dep = declare_dependency(
  link_with: static_library('symbols', symbols_sources, include_directories: includes,
                            dependencies: symbols_uses),
  include_directories: includes,
  dependencies: symbols_uses,
)
