# SPDX-License-Identifier: GPL-2.0
moduledir = 'lib/dracut/modules.d/50pevd'

configure_file(
  input: 'module-setup.sh.in',
  output: 'module-setup.sh',
  configuration: paths,
  install_dir: moduledir,
  install_mode: 'rwxr-xr-x',
)
configure_file(
  input: 'pevd-units.service.in',
  output: 'pevd-units.service',
  configuration: paths,
  install_dir: moduledir,
)
install_data('initrd-done.conf', install_dir: moduledir)
