/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A plugin for QEMU that counts an x86-64 guest's instructions by the name of the task that runs them.
 * The guest has one CPU, at most 2 GiB and no KASLR, so the kernel's addresses lead straight to its
 * memory. The counts are in a file that tools/pevdev/bench/tasks.py reads while the guest runs.
 */
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Version 1 of QEMU's interface, whose header Debian does not ship. */
int qemu_plugin_version = 1;
int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*handler)(uint64_t, void *));
void qemu_plugin_register_vcpu_tb_exec_cb(void *block, void (*handler)(unsigned int, void *),
					  int flags, void *userdata);
size_t qemu_plugin_tb_n_insns(const void *block);
uint64_t qemu_plugin_tb_vaddr(const void *block);
void *qemu_plugin_tb_get_insn(const void *block, size_t index);
void *qemu_plugin_insn_haddr(const void *instruction);

#define KERNEL_IMAGE UINT64_C(0xffffffff80000000)
#define DIRECT_MAP UINT64_C(0xffff888000000000)
#define MAX_TASK_SIZE 16384
#define MAX_NAMES 4096

typedef struct Count {
	char name[16];
	uint64_t user, kernel;
} Count;

/* In the order of the arguments, which end with the file. */
enum {
	REST_INIT,
	PER_CPU_OFFSET,
	PCPU_HOT,
	INIT_TASK,
	N_SYMBOLS
};

static uint64_t symbols[N_SYMBOLS];
static char *memory;
static const uint64_t *current_task;
static size_t name_offset;
static Count *counts, *count; /* the first has no name, and takes all until there are tasks */

static void *host_address(uint64_t address)
{
	return memory + address - (address >= KERNEL_IMAGE ? KERNEL_IMAGE : DIRECT_MAP);
}

static Count *current_count(void)
{
	const char *name;

	if (!current_task)
		return count;

	name = (char *)host_address(*current_task) + name_offset;
	if (memcmp(count->name, name, sizeof(count->name)) == 0)
		return count;

	for (count = counts; count->user || count->kernel; count++) {
		if (memcmp(count->name, name, sizeof(count->name)) == 0)
			return count;
		if (count == counts + MAX_NAMES - 1)
			abort();
	}

	memcpy(count->name, name, sizeof(count->name));
	return count;
}

static void on_user_block(unsigned int cpu, void *size)
{
	current_count()->user += (uintptr_t)size;
}

static void on_kernel_block(unsigned int cpu, void *size)
{
	current_count()->kernel += (uintptr_t)size;
}

/* The kernel is about to make its second task. The running task is the first member of pcpu_hot. */
static void find_tasks(const void *block)
{
	const char *first, *name;

	memory = (char *)qemu_plugin_insn_haddr(qemu_plugin_tb_get_insn(block, 0)) -
		 (symbols[REST_INIT] - KERNEL_IMAGE);
	first = host_address(symbols[INIT_TASK]);
	name = memmem(first, MAX_TASK_SIZE, "swapper", strlen("swapper"));
	if (!name)
		abort();

	name_offset = name - first;
	current_task = host_address(*(uint64_t *)host_address(symbols[PER_CPU_OFFSET]) +
				    symbols[PCPU_HOT]);
}

static void on_translation(uint64_t id, void *block)
{
	uint64_t address = qemu_plugin_tb_vaddr(block);

	if (address == symbols[REST_INIT])
		find_tasks(block);

	qemu_plugin_register_vcpu_tb_exec_cb(
		block, current_task && address < DIRECT_MAP ? on_user_block : on_kernel_block, 0,
		(void *)qemu_plugin_tb_n_insns(block)); // NOLINT(performance-no-int-to-ptr)
}

/* Each argument is NAME=VALUE. */
int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
	int fd = argc == N_SYMBOLS + 1 ? open(strchr(argv[N_SYMBOLS], '=') + 1,
					      O_RDWR | O_CREAT | O_CLOEXEC, 0600) :
					 -1;

	if (fd < 0 || ftruncate(fd, MAX_NAMES * sizeof(Count)) < 0)
		return -1;

	count = counts =
		mmap(NULL, MAX_NAMES * sizeof(Count), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	if (counts == MAP_FAILED)
		return -1;

	for (int i = 0; i < N_SYMBOLS; i++)
		symbols[i] = strtoull(strchr(argv[i], '=') + 1, NULL, 16);
	qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
	return 0;
}
