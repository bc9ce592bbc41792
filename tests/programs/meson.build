# SPDX-License-Identifier: GPL-2.0
# "early" is for the initramfs, and must not be on the real root.
foreach name : ['alpha', 'beta', 'early']
  executable(
    name,
    'workload.c',
    c_args: ['-DNAME=' + name, '-fno-omit-frame-pointer', '-fno-pie'],
    link_args: ['-no-pie'],
    override_options: ['optimization=0'],
    install: name != 'early',
    install_dir: test_programs_dir,
  )
endforeach

foreach name : ['bus-clients', 'busy-loop', 'call-why', 'pmu-calls', 'slow-service', 'stress']
  executable(
    name,
    name + '.c',
    dependencies: system_dep,
    install: true,
    install_dir: test_programs_dir,
  )
endforeach

# For the tests' Python in the guest.
install_data('syscalls.py', install_dir: test_programs_dir)

subdir('bench')

executable('sandbox-probe', 'sandbox-probe.c', dependencies: system_dep, install: true,
           install_dir: test_programs_dir)

# For the host. The tests build the programs in unwinding/ themselves, also for arm64.
executable('print-places', 'print-places.c', dependencies: model_dep)
