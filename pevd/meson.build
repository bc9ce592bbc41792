# SPDX-License-Identifier: GPL-2.0
# Each folder depends only on those before it.
includes = include_directories('.')
json_c = dependency('json-c', version: '>= 0.14')

subdir('base')
subdir('model')
subdir('config')
subdir('kernel')
subdir('collect')
subdir('system')
subdir('symbols')
subdir('export')
subdir('history')
subdir('check')
subdir('report')
subdir('worker')
subdir('daemon')
subdir('cli')
