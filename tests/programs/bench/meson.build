# SPDX-License-Identifier: GPL-2.0
# For ./dev bench, which builds module/ itself, against the guest's kernel.
executable('bench-loop', 'loop.c', c_args: '-fno-omit-frame-pointer',
           override_options: ['optimization=0'], install: true, install_dir: test_programs_dir)
executable('bench-cputime', 'cputime.c', install: true, install_dir: test_programs_dir)
executable('bench-bpf', 'bpf-counter.c', dependencies: libbpf, install: true,
           install_dir: test_programs_dir)
executable('bench-replay', 'replay.c', '../../unit/fake-kernel.c',
           include_directories: '../../unit', dependencies: collect_dep)
shared_module('bench-finish', 'finish.c', name_prefix: '', install: true,
              install_dir: test_programs_dir)
shared_module('bench-tasks', 'tasks.c', name_prefix: '')

install_data('bench-init', install_dir: test_programs_dir)
