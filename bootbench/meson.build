# SPDX-License-Identifier: GPL-2.0
bootbench_paths = paths + {
  'bindir': get_option('prefix') / get_option('bindir'),
  'pythondir': get_option('prefix') / 'lib/pevd',
  'version': meson.project_version(),
}

# For the host.
configure_file(
  input: 'pevd-bootbench.in',
  output: 'pevd-bootbench',
  configuration: bootbench_paths,
  install_dir: get_option('bindir'),
  install_mode: 'rwxr-xr-x',
)
install_data(
  'pevd_bootbench/__init__.py',
  'pevd_bootbench/boot.py',
  'pevd_bootbench/cli.py',
  'pevd_bootbench/console.py',
  'pevd_bootbench/errors.py',
  'pevd_bootbench/link.py',
  'pevd_bootbench/options.py',
  'pevd_bootbench/progress.py',
  'pevd_bootbench/qemu.py',
  'pevd_bootbench/records.py',
  install_dir: bootbench_paths['pythondir'] / 'pevd_bootbench',
)

# For the guest.
executable('pevd-bootbench-send', 'send.c', dependencies: [base_dep, dependency('zlib')],
           install: true, install_dir: libexecdir)
configure_file(
  input: 'pevd-bootbench.service.in',
  output: 'pevd-bootbench.service',
  configuration: bootbench_paths,
  install_dir: unitdir,
)
