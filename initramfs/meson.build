# SPDX-License-Identifier: GPL-2.0
dracutdir = get_option('dracutdir')
if dracutdir == ''
  dracutdir = is_local ? '/usr/lib/dracut' : 'lib/dracut'
endif
moduledir = dracutdir / 'modules.d/50pevd'

toolsdir = get_option('initramfstoolsdir')
if toolsdir == ''
  toolsdir = is_local ? '/etc/initramfs-tools' : get_option('datadir') / 'initramfs-tools'
endif

configure_file(
  input: 'pevd-initrd.sh.in',
  output: 'pevd-initrd',
  configuration: paths,
  install_dir: libexecdir,
  install_mode: 'rwxr-xr-x',
)

subdir('dracut')
subdir('initramfs-tools')
