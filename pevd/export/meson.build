# SPDX-License-Identifier: GPL-2.0
svg_assets = configuration_data()
foreach macro, file : {'SVG_CSS': 'svg.css', 'SVG_JS': 'svg.js'}
  text = import('fs').read(file)
  svg_assets.set_quoted(macro, text.replace('\\', '\\\\').replace('\n', '\\n'))
endforeach

export_sources = files(
  'boot-profile.c',
  'flame.c',
  'folded.c',
  'perf.c',
  'pprof.c',
  'protobuf.c',
  'selection.c',
  'svg.c',
  'timeline.c',
) + configure_file(output: 'svg-assets.h', configuration: svg_assets)

export_uses = [symbols_dep, json_c, dependency('zlib')]
export_dep = declare_dependency(
  link_with: static_library('export', export_sources, include_directories: includes,
                            dependencies: export_uses),
  include_directories: includes,
  dependencies: export_uses,
)
