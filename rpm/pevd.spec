# SPDX-License-Identifier: GPL-2.0
Name:           pevd
Version:        0.1
Release:        1%{?dist}
Summary:        Kernel event counts and profiles from boot on

License:        GPL-2.0-only
# "meson dist" makes this from a checkout.
Source0:        %{name}-%{version}.tar.xz

# For libiberty, which has the demanglers and exists only as a static library.
BuildRequires:  binutils-devel
# For the BPF programs.
BuildRequires:  clang
BuildRequires:  gcc
BuildRequires:  meson >= 1.0
BuildRequires:  pkgconfig(inih)
BuildRequires:  pkgconfig(json-c) >= 0.14
BuildRequires:  pkgconfig(libbpf) >= 1.1
BuildRequires:  pkgconfig(libdw)
BuildRequires:  pkgconfig(libelf)
BuildRequires:  pkgconfig(liblzma)
BuildRequires:  pkgconfig(libsystemd) >= 252
BuildRequires:  pkgconfig(libtraceevent)
BuildRequires:  pkgconfig(libxxhash)
BuildRequires:  pkgconfig(libzstd)
BuildRequires:  pkgconfig(yajl)
BuildRequires:  pkgconfig(zlib)
BuildRequires:  scdoc
BuildRequires:  systemd-rpm-macros

Requires:       dbus
Requires:       systemd >= 252
# pevd.service reloads with kill.
Requires:       /usr/bin/kill
Recommends:     dracut
Suggests:       elfutils-debuginfod-client

%description
pevd counts and samples kernel events from the initramfs on, for as long as
the machine runs, and serves them on D-Bus. It keeps a record of each boot,
says what that waited for, and tells when one is slower than the last ones.
With pevd's kernel patches, counting starts before the first initcall.

This package has the daemon, its client pevctl, and the module for dracut.

%package bootbench
Summary:        Collector of boot records from an image run in QEMU
BuildArch:      noarch
Requires:       python3 >= 3.10
Recommends:     %{name} = %{version}-%{release}
Recommends:     qemu-system-x86-core

%description bootbench
pevd-bootbench boots a kernel and an image that has pevd in QEMU, again and
again, and collects a record of each boot. "pevctl check" compares such
records, so that continuous integration can catch a change that slows the boot.

%prep
%autosetup

%build
%meson -Dman=enabled
%meson_build

%install
%meson_install
rm -r %{buildroot}%{_datadir}/initramfs-tools
mv %{buildroot}%{_datadir}/zsh/vendor-completions %{buildroot}%{_datadir}/zsh/site-functions
sed -i '1s|.*|#!/usr/bin/python3|' %{buildroot}%{_bindir}/pevd-bootbench
install -d %{buildroot}%{_sysconfdir}/pevd %{buildroot}%{_sharedstatedir}/pevd

# The test suite needs Debian and boots guests. This shows that the programs run.
%check
%{buildroot}%{_bindir}/pevctl --version
%{buildroot}%{_bindir}/pevctl check-config %{buildroot}%{_prefix}/lib/pevd/pevd.conf
%{buildroot}%{_bindir}/pevd-bootbench --version

# pevd.service is enabled by links in /usr. The other two are for the administrator to enable.
%post
%systemd_post pevd-gate.service pevd-metrics.timer

%preun
%systemd_preun pevd.service pevd-gate.service pevd-metrics.timer

%postun
%systemd_postun_with_restart pevd.service
# A pinned BPF program runs until its pin is gone.
if [ $1 -eq 0 ]; then
    rm -rf /sys/fs/bpf/pevd_* || :
fi

%files
%license LICENSE
%doc CHANGELOG.md README.md docs
%{_bindir}/pevctl
%{_libexecdir}/pevd/
%dir %{_sysconfdir}/pevd
%dir %attr(0700,root,root) %{_sharedstatedir}/pevd
%dir %{_prefix}/lib/pevd
%{_prefix}/lib/pevd/pevd.conf
%dir %{_prefix}/lib/dracut
%dir %{_prefix}/lib/dracut/modules.d
%{_prefix}/lib/dracut/modules.d/50pevd/
%{_journalcatalogdir}/pevd.catalog
%{_unitdir}/pevd.service
%{_unitdir}/pevd.service.d/
%{_unitdir}/pevd-*.service
%{_unitdir}/pevd-metrics.timer
%{_unitdir}/*.target.wants/
%{_datadir}/pevd/
%{_datadir}/dbus-1/interfaces/org.pevd.Manager1.xml
%{_datadir}/dbus-1/system-services/org.pevd.service
%{_datadir}/dbus-1/system.d/org.pevd.conf
%{bash_completions_dir}/pevctl
%{zsh_completions_dir}/_pevctl
%{_mandir}/man1/pevctl*.1*
%{_mandir}/man5/pevd.conf.5*
%{_mandir}/man8/pevd.8*

%files bootbench
%license LICENSE
%{_bindir}/pevd-bootbench
%dir %{_prefix}/lib/pevd
%{_prefix}/lib/pevd/pevd_bootbench/
%{bash_completions_dir}/pevd-bootbench
%{zsh_completions_dir}/_pevd-bootbench
%{_mandir}/man1/pevd-bootbench.1*

%changelog
* Thu Dec 31 2026 The pevd project <pevd@pevd.invalid> - 0.1-1
- First package
