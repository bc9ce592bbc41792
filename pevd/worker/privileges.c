/* SPDX-License-Identifier: GPL-2.0 */
#include "worker/privileges.h"

#include <sys/prctl.h>
#include <sys/syscall.h>

int privileges_drop(uint64_t keep)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	/* Or else root would get them all back at its next exec. */
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || syscall(SYS_capget, &header, sets) < 0)
		return negative_errno();

	for (size_t i = 0; i < ELEMENTSOF(sets); i++, keep >>= 32) {
		sets[i].permitted &= keep;
		sets[i].effective = sets[i].permitted;
		sets[i].inheritable = 0;
	}

	return syscall(SYS_capset, &header, sets) < 0 ? negative_errno() : 0;
}
