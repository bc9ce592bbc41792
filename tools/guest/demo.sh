#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# ./dev demo runs this in the guest, once its boot has finished.
set -euo pipefail

snapshot=(call org.pevd /org/pevd org.pevd.Manager1 Snapshot)

heading() {
	printf '\n== %s\n\n' "$*"
}

# All that is not the workload stays on CPU 0, so that it is in neither count.
taskset -pc 0 $$ >/dev/null

execs_on_cpu1() {
	busctl --json=short "${snapshot[@]}" | jq '.data[0].PerCpu.data.sched_process_exec[1]'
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

# Without the patches, pevd sees the boot from the initramfs on.
phase=kernel when="before init ran"
if [ "$(pevctl status --json | jq -r .mode)" = stock ]; then
	phase=initrd when="in the initramfs"
fi

heading "No profiler was started, yet this is what the kernel did $when"
echo "# pevctl counts --phase $phase"
pevctl counts --phase $phase
echo
echo "# pevctl top --phase $phase --limit 5"
pevctl top --phase $phase --limit 5

heading "Running 20 programs on CPU 1, taking it offline and back, and running 21 more"
before=$(execs_on_cpu1)
ordinary=$(perf stat -C 1 -x, -e sched:sched_process_exec -- bash -c workload 2>&1 | cut -d, -f1)
after=$(execs_on_cpu1)

echo "# busctl ${snapshot[*]}"
busctl "${snapshot[@]}" | fold -s -w 100

heading "The execs on CPU 1"
printf '%-44s %3d\n' \
	"perf stat -C 1 -e sched:sched_process_exec" "$ordinary" \
	"pevd, from PerCpu in Snapshot" $((after - before))
