# SPDX-License-Identifier: GPL-2.0
# Each folder depends only on those before it.
includes = include_directories('.')

subdir('base')
subdir('model')
subdir('symbols')
subdir('export')
subdir('worker')
