# SPDX-License-Identifier: GPL-2.0
# The scripts share one scope, and run in this order.
page_files = {
  'PAGE_HTML': ['page.html'],
  'PAGE_STYLES': ['page.css', 'charts.css'],
  'PAGE_SCRIPTS': ['dom.js', 'format.js', 'chart.js', 'summary.js', 'timeline.js', 'blame.js',
                   'trend.js', 'flame-tree.js', 'flame.js', 'fleet.js', 'main.js'],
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

report_sources = files(
  'flame-nodes.c',
  'flames.c',
  'gaps.c',
  'group.c',
  'owners.c',
  'page.c',
  'trend.c',
) + configure_file(output: 'page-assets.h', configuration: page_assets)

report_uses = [check_dep]
report_dep = declare_dependency(
  link_with: static_library('report', report_sources, include_directories: includes,
                            dependencies: report_uses),
  include_directories: includes,
  dependencies: report_uses,
)
