# SPDX-License-Identifier: GPL-2.0
bashdir = get_option('datadir') / 'bash-completion/completions'
# Debian's zsh has site-functions only under /usr/local.
zshdir = get_option('datadir') / 'zsh' / (is_local ? 'site-functions' : 'vendor-completions')

foreach program : ['pevctl', 'pevd-bootbench']
  install_data(program + '.bash', rename: program, install_dir: bashdir)
  install_data(program + '.zsh', rename: '_' + program, install_dir: zshdir)
endforeach
