# SPDX-License-Identifier: GPL-2.0
foreach name : ['module-setup.sh', 'pevd-start.sh', 'pevd-stop.sh']
  configure_file(
    input: name + '.in',
    output: name,
    configuration: paths,
    install_dir: moduledir,
    install_mode: 'rwxr-xr-x',
  )
endforeach

install_data('initrd-done.conf', install_dir: moduledir)
