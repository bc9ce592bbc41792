# SPDX-License-Identifier: GPL-2.0
foreach name, folder : {
  'hook': 'hooks',
  'init-top': 'scripts/init-top',
  'init-bottom': 'scripts/init-bottom',
}
  install_data(
    configure_file(input: name + '.sh.in', output: name, configuration: paths),
    rename: 'pevd',
    install_dir: toolsdir / folder,
    install_mode: 'rwxr-xr-x',
  )
endforeach
