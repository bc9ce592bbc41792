# SPDX-License-Identifier: GPL-2.0
executable('pevd-worker', 'worker.c', 'privileges.c', 'recall.c', dependencies: render_dep,
           install: true, install_dir: libexecdir)

executable('pevd-keep', 'keep.c', 'privileges.c', dependencies: store_dep,
           install: true, install_dir: libexecdir)

executable('pevd-unwind', 'unwind.c', 'privileges.c', dependencies: unwind_dep,
           install: true, install_dir: libexecdir)

executable('pevd-units', 'units.c', dependencies: system_dep,
           install: true, install_dir: libexecdir)

executable('pevd-settle', 'settle.c', dependencies: [config_dep, system_dep],
           install: true, install_dir: libexecdir)
