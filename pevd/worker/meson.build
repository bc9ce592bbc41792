# SPDX-License-Identifier: GPL-2.0
worker_dep = declare_dependency(
  link_with: static_library('worker', 'privileges.c', 'recall.c', 'worker.c',
                            dependencies: render_dep),
  dependencies: render_dep,
)

executable('pevd-worker', 'worker-main.c', dependencies: worker_dep,
           install: true, install_dir: libexecdir)

executable('pevd-keep', 'keep.c', 'privileges.c', dependencies: store_dep,
           install: true, install_dir: libexecdir)

executable('pevd-unwind', 'unwind.c', 'privileges.c', dependencies: unwind_dep,
           install: true, install_dir: libexecdir)

executable('pevd-recover', 'recover.c', dependencies: [worker_dep, flight_dep],
           install: true, install_dir: libexecdir)

executable('pevd-units', 'units.c', dependencies: system_dep,
           install: true, install_dir: libexecdir)

executable('pevd-settle', 'settle.c', dependencies: [config_dep, system_dep],
           install: true, install_dir: libexecdir)

executable('pevd-cycle', 'cycle.c', 'cycle-mark.c', 'cycle-watch.c', dependencies: history_dep,
           install: true, install_dir: libexecdir)

executable('pevd-soft-reboot', 'soft-reboot.c', dependencies: sources_dep,
           install: true, install_dir: libexecdir)

executable('pevd-history', 'history.c', dependencies: [config_dep, minutes_dep],
           install: true, install_dir: libexecdir)
