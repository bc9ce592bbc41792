/* SPDX-License-Identifier: GPL-2.0 */
#include "system/sandbox.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/log.h"

#define VARIABLE "PEVD_SANDBOX"
#define MAX_WRITABLE 16
#define INERT (MS_NOSUID | MS_NODEV | MS_NOEXEC)

/* A copy of the mounts in a folder, as they were before all became read-only. */
typedef struct Tree {
	const char *path;
	int fd;
} Tree;

typedef struct Trees {
	Tree trees[MAX_WRITABLE];
	size_t n;
} Trees;

static void trees_clear(Trees *t)
{
	while (t->n > 0)
		close(t->trees[--t->n].fd);
}

static int fail(const char *step, const char *path)
{
	return log_error_errno(negative_errno(), "Cannot enter the sandbox: cannot %s%s", step,
			       path);
}

/* A folder that is not there needs no exception. */
static int copy_tree(Trees *t, const char *path)
{
	int fd;

	if (path[0] != '/' || t->n == MAX_WRITABLE)
		return log_error(-EINVAL,
				 VARIABLE " takes up to %d absolute paths, and not \"%s\".",
				 MAX_WRITABLE - 2, path);

	fd = open_tree(AT_FDCWD, path, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE);
	if (fd < 0)
		return errno == ENOENT ? 0 : fail("copy the mounts of ", path);

	t->trees[t->n++] = (Tree){ path, fd };
	return 0;
}

static int protect_files(char *writable)
{
	struct mount_attr read_only = { .attr_set = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID };
	CLEANUP(trees_clear) Trees t = {};
	int r;

	if (unshare(CLONE_NEWNS) < 0)
		return fail("make a mount namespace", "");
	/* The system's later mounts and unmounts reach us, and ours do not reach it. */
	if (mount(NULL, "/", NULL, MS_SLAVE | MS_REC, NULL) < 0)
		return fail("make the mounts private", "");

	r = copy_tree(&t, "/dev") ?: copy_tree(&t, "/sys");
	for (const char *path; r == 0 && (path = strsep(&writable, ":"));)
		r = path[0] ? copy_tree(&t, path) : 0;
	if (r < 0)
		return r;

	if (mount_setattr(AT_FDCWD, "/", AT_RECURSIVE, &read_only, sizeof(read_only)) < 0)
		return fail("make the mounts read-only", "");
	for (const Tree *tree = t.trees; tree < t.trees + t.n; tree++)
		if (move_mount(tree->fd, "", AT_FDCWD, tree->path,
			       MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_SYMLINKS) < 0)
			return fail("mount ", tree->path);

	if (mount("proc", "/proc", "proc", INERT, "hidepid=ptraceable") < 0)
		return fail("mount ", "/proc");
	/* The other services' secrets. */
	if (mount("tmpfs", "/run/credentials", "tmpfs", INERT | MS_RDONLY, "mode=0") < 0 &&
	    errno != ENOENT)
		return fail("hide ", "/run/credentials");

	return 0;
}

/* A kernel without network namespaces says EINVAL. The filter allows no IP socket either way. */
static int leave_network(void)
{
	return unshare(CLONE_NEWNET) < 0 && errno != EINVAL ? fail("leave the network", "") : 0;
}

static int drop_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};

	return syscall(SYS_capset, &header, none) < 0 ? fail("drop the capabilities", "") : 0;
}

int sandbox_enter(SandboxRole role)
{
	const char *setting = getenv(VARIABLE);
	CLEANUP(freep) char *writable = setting ? strdup(setting) : NULL;
	int r = 0;

	if (!setting)
		return 0;
	if (!writable)
		return log_error(-ENOMEM, "Out of memory.");

	/* The children are inside already. */
	unsetenv(VARIABLE);

	if (!streq(writable, "/"))
		r = protect_files(writable) ?: leave_network();
	if (r == 0 && role == SANDBOX_CLIENT)
		r = drop_capabilities();
	if (r < 0)
		return r;

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return fail("give up new privileges", "");

	r = call_filter_install(role);
	return r < 0 ? log_error_errno(r, "Cannot enter the sandbox: cannot filter system calls") :
		       0;
}
