# SPDX-License-Identifier: GPL-2.0
cmocka = dependency('cmocka')
test_programs_dir = get_option('libexecdir') / 'pevd-tests'

subdir('export')
subdir('programs')
subdir('unit')
subdir('history')
subdir('minutes')
subdir('fuzz')
