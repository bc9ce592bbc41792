# SPDX-License-Identifier: GPL-2.0
dbusdir = get_option('datadir') / 'dbus-1'

install_data('org.pevd.conf', install_dir: dbusdir / 'system.d')
install_data('org.pevd.service', install_dir: dbusdir / 'system-services')
install_data('org.pevd.Manager1.xml', install_dir: dbusdir / 'interfaces')
install_data('pevd.catalog', install_dir: 'lib/systemd/catalog')
