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

# The initramfs's pevctl is seldom run and always loaded, so its size counts for more than its speed.
paths += {'initrd_pevctl': paths['bindir'] / 'pevctl'}
if get_option('small_pevctl')
  paths += {'initrd_pevctl': libexecdir / 'pevctl-small'}
  small = {
    'c_args': ['-ffunction-sections', '-fdata-sections', '-fno-asynchronous-unwind-tables',
               '-fno-unwind-tables'],
    'override_options': ['optimization=s', 'debug=false'],
  }
  # What is not named here comes from the ordinary libraries.
  small_layers = static_library(
    'small',
    base_sources, model_sources, config_sources, system_sources, store_sources, symbols_sources,
    record_sources, history_sources, minutes_sources, path_sources, analysis_sources,
    render_sources,
    dependencies: worker_dep.partial_dependency(compile_args: true, includes: true),
    kwargs: small,
  )
  executable('pevctl-small', cli_sources, link_whole: small_layers, dependencies: cli_uses,
             link_args: '-Wl,--gc-sections', kwargs: small, install: true, install_dir: libexecdir)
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
