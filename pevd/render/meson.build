# SPDX-License-Identifier: GPL-2.0
# The scripts share one scope, and run in this order.
page_files = {
  'PAGE_HTML': ['page.html'],
  'PAGE_STYLES': ['page.css', 'charts.css'],
  'PAGE_SCRIPTS': ['dom.js', 'format.js', 'chart.js', 'summary.js', 'time-chart.js',
                   'path-chart.js', 'path.js', 'timeline.js', 'blame.js', 'trend.js',
                   'flame-tree.js', 'flame-graph.js', 'flame.js', 'fleet.js', 'span-axis.js',
                   'span.js', 'main.js'],
}

page_assets = configuration_data()
foreach macro, names : page_files
  items = []
  foreach name : names
    text = import('fs').read('page' / name)
    # Two question marks can begin a trigraph.
    foreach character : ['\\', '"', '?']
      text = text.replace(character, '\\' + character)
    endforeach
    text = '"' + text.replace('\n', '\\n') + '"'
    hash = import('fs').hash('page' / name, 'sha256')
    items += macro == 'PAGE_HTML' ? text : '{ ' + text + ', "' + hash + '" }'
  endforeach
  page_assets.set(macro, ', '.join(items))
endforeach

svg_assets = configuration_data()
foreach macro, file : {'SVG_CSS': 'svg.css', 'SVG_JS': 'svg.js'}
  text = import('fs').read(file)
  svg_assets.set_quoted(macro, text.replace('\\', '\\\\').replace('\n', '\\n'))
endforeach

render_sources = files(
  'boot-profile.c',
  'death.c',
  'excerpt-samples.c',
  'excerpt-words.c',
  'flame.c',
  'folded.c',
  'json-boot.c',
  'json-excerpt.c',
  'json-path.c',
  'json-values.c',
  'json-verdict.c',
  'perf.c',
  'perfetto.c',
  'pprof.c',
  'profile.c',
  'prometheus-boot.c',
  'prometheus-snapshot.c',
  'prometheus-text.c',
  'protobuf.c',
  'report-flames.c',
  'report-group.c',
  'report-lacks.c',
  'report-owners.c',
  'report-page.c',
  'report-path.c',
  'report-span.c',
  'report.c',
  'svg.c',
  'top.c',
  'trace-owners.c',
  'trace-path.c',
  'trace-tasks.c',
  'trace.c',
  'verdict-ci.c',
  'verdict-finding.c',
  'verdict-journal.c',
  'verdict-text.c',
) + [
  configure_file(output: 'page-assets.h', configuration: page_assets),
  configure_file(output: 'svg-assets.h', configuration: svg_assets),
]

render_uses = [analysis_dep, minutes_dep, path_dep, json_c]
render_dep = declare_dependency(
  link_with: static_library('render', render_sources, include_directories: includes,
                            dependencies: render_uses),
  include_directories: includes,
  dependencies: render_uses,
)
