# SPDX-License-Identifier: GPL-2.0
project(
  'pevd',
  'c',
  version: '0.1',
  license: 'GPL-2.0',
  meson_version: '>= 1.0',
  default_options: ['buildtype=debugoptimized', 'c_std=gnu11', 'warning_level=2', 'prefix=/usr'],
)

cc = meson.get_compiler('c')
libexecdir = get_option('prefix') / get_option('libexecdir') / 'pevd'
unitdir = get_option('prefix') / 'lib/systemd/system'
paths = {
  'bindir': get_option('prefix') / get_option('bindir'),
  'libexecdir': libexecdir,
  'unitdir': unitdir,
  'version': meson.project_version(),
}

# systemd, man and the shells look under /usr/local. Some other readers do not.
is_local = get_option('prefix') == '/usr/local'

add_project_arguments(
  cc.get_supported_arguments(
    '-Wno-unused-parameter',
    '-Wmissing-prototypes',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wvla',
  ),
  '-D_GNU_SOURCE',
  '-D_FILE_OFFSET_BITS=64',
  '-DPEVD_VERSION="@0@"'.format(meson.project_version()),
  '-DPEVD_BINDIR="@0@"'.format(paths['bindir']),
  '-DPEVD_LIBEXECDIR="@0@"'.format(libexecdir),
  '-DPEVD_RUNTIME_DIR="/run/pevd"',
  language: 'c',
)

subdir('pevd')
subdir('units')
subdir('config')
subdir('initramfs')
subdir('bootbench')
subdir('man')
subdir('completion')

if get_option('tests')
  subdir('tests')
endif
