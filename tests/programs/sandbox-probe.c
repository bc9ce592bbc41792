/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Prints what the process may do, as lines of "probe KIND NAME VALUE". It stands in for pevd-worker or
 * for pevctl, or runs under systemd's own sandbox.
 */
#include <dirent.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/macro.h"
#include "system/sandbox.h"

/* The same in both halves, so that the byte order does not matter. */
#define MARK 0x7072626570726265UL
#define LAST_CALL (__NR_mount_setattr + 8)
/* It stands for the later ones, of which our headers may not know. */
#define FCHMODAT2 (__NR_mount_setattr + 10)

/* With no tracer, a marked call gives ENOSYS and is not made. Another filter's error comes first. */
static void disarm_marked_calls(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_ABS, offsetof(struct seccomp_data, args[5])),
		BPF_JUMP(BPF_JMP | BPF_JEQ, (uint32_t)MARK, 0, 1),
		BPF_STMT(BPF_RET, SECCOMP_RET_TRACE),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};

	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		  &(struct sock_fprog){ ELEMENTSOF(code), code }) < 0)
		abort();
}

static bool is_refused(long call, const unsigned long a[4])
{
	return syscall(call, a[0], a[1], a[2], a[3], 0, MARK) < 0 && errno != ENOSYS;
}

/* Each call with each bit of each argument, and with the pairs of bits that matter. */
static void try_calls(void)
{
	static const unsigned long pairs[][4] = {
		{},
		{ 0, 0, PROT_WRITE | PROT_EXEC },
		{ 0, O_CREAT, S_ISUID },
		{ 0, 0, O_CREAT, S_ISGID },
	};

	disarm_marked_calls();
	for (long call = 0; call <= LAST_CALL; call++) {
		char refused[4 * 32 + ELEMENTSOF(pairs) + 1] = "", *next = refused;

#ifdef __x86_64__
		/* The calls of uprobes pass by every filter, and end whoever else makes them. */
		if (call == 335 || call == 336)
			continue;
#endif

		for (int i = 0; i < 4 * 32; i++) {
			unsigned long arguments[4] = {};

			arguments[i / 32] = 1UL << i % 32;
			*next++ = is_refused(call, arguments) ? '1' : '0';
		}
		for (size_t i = 0; i < ELEMENTSOF(pairs); i++)
			*next++ = is_refused(call, pairs[i]) ? '1' : '0';
		if (strchr(refused, '1'))
			printf("probe call %ld %s\n", call, refused);
	}
}

static void show(const char *name, bool can)
{
	printf("probe can %s %d\n", name, can);
}

static void try_files(void)
{
	static const char *const folders[] = {
		"/",	    "/etc",	   "/usr", "/var/lib",	"/var/lib/pevd/boots",
		"/root",    "/home",	   "/tmp", "/run/lock", "/run/pevd",
		"/dev/shm", "/sys/fs/bpf",
	};
	CLEANUP(closep) int disk = open("/dev/vda", O_RDONLY);
	DIR *credentials = opendir("/run/credentials");
	int n_entries = 0;

	for (size_t i = 0; i < ELEMENTSOF(folders); i++)
		show(folders[i], access(folders[i], W_OK) == 0);
	show("disk", disk >= 0);
	show("see-init", access("/proc/1", F_OK) == 0);

	while (credentials && readdir(credentials))
		n_entries++;
	show("credentials", n_entries > 2);
	if (credentials)
		closedir(credentials);
}

static void show_process(void)
{
	CLEANUP(fclosep) FILE *status = fopen("/proc/self/status", "re");
	char line[256] = "";

	if (readlink("/proc/self/ns/net", line, sizeof(line) - 1) > 0)
		printf("probe has net %s\n", line);
	while (status && fgets(line, sizeof(line), status))
		if (startswith(line, "CapPrm") || startswith(line, "NoNewPrivs"))
			printf("probe has %s", line);
}

int main(void)
{
	if (sandbox_enter(SANDBOX_CLIENT) < 0)
		return EXIT_FAILURE;

	/* Without their arguments these do nothing. */
	show("clone3", syscall(SYS_clone3, NULL, 0) < 0 && errno != ENOSYS);
	show("openat2", syscall(SYS_openat2, -1, NULL, NULL, 0) < 0 && errno != ENOSYS);
	show("fchmodat2", syscall(FCHMODAT2, -1, NULL, 0, 0) < 0 && errno != ENOSYS);
	try_files();
	show_process();
	try_calls();
	return EXIT_SUCCESS;
}
