# SPDX-License-Identifier: GPL-2.0
scdoc = find_program('scdoc', required: get_option('man'), native: true)
if not scdoc.found()
  subdir_done()
endif

foreach page : ['pevctl.1', 'pevd-bootbench.1', 'pevd.conf.5', 'pevd.8']
  custom_target(
    input: page + '.scd',
    output: page,
    command: scdoc,
    feed: true,
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man' + page.split('.')[-1],
  )
endforeach
