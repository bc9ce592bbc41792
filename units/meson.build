# SPDX-License-Identifier: GPL-2.0
configure_file(
  input: 'pevd.service.in',
  output: 'pevd.service',
  configuration: paths,
  install_dir: unitdir,
)
install_data('sandbox.conf', install_dir: unitdir / 'pevd.service.d')
install_symlink(
  'pevd.service',
  pointing_to: '../pevd.service',
  install_dir: unitdir / 'sysinit.target.wants',
)
