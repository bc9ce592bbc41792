# SPDX-License-Identifier: GPL-2.0
foreach name : ['pevd', 'pevd-check', 'pevd-gate', 'pevd-history', 'pevd-mark', 'pevd-metrics',
                'pevd-record', 'pevd-recover', 'pevd-shutdown', 'pevd-soft-reboot', 'pevd-units']
  configure_file(
    input: name + '.service.in',
    output: name + '.service',
    configuration: paths,
    install_dir: unitdir,
  )
endforeach

install_data('pevd-metrics.timer', install_dir: unitdir)
install_data('sandbox.conf', install_dir: unitdir / 'pevd.service.d')

# emergency.target is the one way to boot that leaves sysinit.target out.
foreach target : ['sysinit', 'emergency']
  install_symlink('pevd.service', pointing_to: '../pevd.service',
                  install_dir: unitdir / target + '.target.wants')
endforeach
install_symlink('pevd-shutdown.service', pointing_to: '../pevd-shutdown.service',
                install_dir: unitdir / 'shutdown.target.wants')
install_symlink('pevd-soft-reboot.service', pointing_to: '../pevd-soft-reboot.service',
                install_dir: unitdir / 'soft-reboot.target.wants')
