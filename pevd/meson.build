# SPDX-License-Identifier: GPL-2.0
# Each folder depends only on those before it.
includes = include_directories('.')

subdir('base')
subdir('model')
subdir('kernel')
subdir('collect')
subdir('system')
subdir('symbols')
subdir('export')
subdir('worker')
subdir('daemon')
subdir('cli')
