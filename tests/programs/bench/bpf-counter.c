/* SPDX-License-Identifier: GPL-2.0 */

/* bench-bpf COMMAND... runs it while a BPF program counts sys_enter in a per-CPU map. */

#include <bpf/bpf.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static int load(int map)
{
	const struct bpf_insn program[] = {
		/* The key, 0, on the stack. */
		{ BPF_ST | BPF_MEM | BPF_W, BPF_REG_10, 0, -4, 0 },
		{ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_2, BPF_REG_10, 0, 0 },
		{ BPF_ALU64 | BPF_ADD, BPF_REG_2, 0, 0, -4 },
		{ BPF_LD | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_FD, 0, map },
		{},
		{ BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_map_lookup_elem },
		/* If there is a value, add 1 to it. */
		{ BPF_JMP | BPF_JEQ, BPF_REG_0, 0, 3, 0 },
		{ BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_1, BPF_REG_0, 0, 0 },
		{ BPF_ALU64 | BPF_ADD, BPF_REG_1, 0, 0, 1 },
		{ BPF_STX | BPF_MEM | BPF_DW, BPF_REG_0, BPF_REG_1, 0, 0 },
		{ BPF_ALU64 | BPF_MOV, BPF_REG_0, 0, 0, 0 },
		{ BPF_JMP | BPF_EXIT, 0, 0, 0, 0 },
	};

	return bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, "count", "GPL", program,
			     sizeof(program) / sizeof(*program), NULL);
}

int main(int argc, char *argv[])
{
	int fd = bpf_map_create(BPF_MAP_TYPE_PERCPU_ARRAY, "count", 4, 8, 1, NULL);

	if (fd >= 0)
		fd = load(fd);
	if (fd >= 0)
		fd = bpf_raw_tracepoint_open("sys_enter", fd);
	/* The command inherits the link, and ends it by exiting. */
	if (fd >= 0 && argc > 1 && fcntl(fd, F_SETFD, 0) == 0)
		execvp(argv[1], argv + 1);

	perror("bench-bpf");
	return 1;
}
