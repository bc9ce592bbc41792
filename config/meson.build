# SPDX-License-Identifier: GPL-2.0
dbusdir = get_option('datadir') / 'dbus-1'

# Under /usr/local the bus finds the activation file, but not the policy.
install_data('org.pevd.conf', install_dir: (is_local ? '/etc/dbus-1' : dbusdir) / 'system.d')
install_data('org.pevd.service', install_dir: dbusdir / 'system-services')
install_data('org.pevd.Manager1.xml', install_dir: dbusdir / 'interfaces')
install_data('pevd.catalog', install_dir: 'lib/systemd/catalog')

# Not in /etc, where it would hide a pevd.conf in /run.
install_data('pevd.conf', install_dir: 'lib/pevd')
install_emptydir((is_local ? '/etc' : get_option('sysconfdir')) / 'pevd/pevd.conf.d')
install_data('prometheus/pevd.rules.yml', install_dir: get_option('datadir') / 'pevd/prometheus')
install_subdir('profiles', install_dir: get_option('datadir') / 'pevd')
