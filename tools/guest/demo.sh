#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# ./dev demo runs this in the guest, once its boot has finished.
set -euo pipefail

heading() {
	printf '\n== %s\n\n' "$*"
}

# All that is not the workload stays on CPU 0, so that it is in neither count.
taskset -pc 0 $$ >/dev/null

execs_on_cpu1() {
	pevctl counts --per-cpu --json sched_process_exec | jq '.per_cpu.sched_process_exec[1]'
}

# taskset has moved to CPU 1 by the time it runs each program.
workload() {
	for _ in $(seq 20); do taskset -c 1 /bin/true; done
	echo 0 >/sys/devices/system/cpu/cpu1/online
	echo 1 >/sys/devices/system/cpu/cpu1/online
	taskset -pc 0 $$ >/dev/null
	for _ in $(seq 21); do taskset -c 1 /bin/true; done
}
export -f workload

heading "This boot was slow. systemd blames the unit that waited"
echo "# systemd-analyze blame | grep service | head -3"
systemd-analyze blame | grep service | sed -n 1,3p

heading "pevd names what it waited for, and what a change would save"
echo "# pevctl why --limit 3"
pevctl why --limit 3

heading "pevd also counts: 20 programs run on CPU 1, it goes offline and back, and 21 more run"
before=$(execs_on_cpu1)
ordinary=$(perf stat -C 1 -x, -e sched:sched_process_exec -- bash -c workload 2>&1 | cut -d, -f1)
after=$(execs_on_cpu1)

printf '%-44s %3d\n' \
	"perf stat -C 1 -e sched:sched_process_exec" "$ordinary" \
	"pevctl counts --per-cpu sched_process_exec" $((after - before))
echo "41 programs ran. An ordinary perf event stops counting when its CPU goes offline."
