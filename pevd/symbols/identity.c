/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/identity.h"

#include <sys/stat.h>

#include "base/file.h"

static bool parse_number(const char **s, char end, uint64_t *out)
{
	size_t n = strspn(*s, "0123456789");

	if (n == 0 || n > 20 || (*s)[n] != end)
		return false;

	*out = strtoull(*s, NULL, 10);
	*s += n + 1;
	return true;
}

static bool parse_inode(const char *identity, uint64_t *inode, uint64_t *boottime)
{
	const char *s = startswith(identity, "inode-");

	return s && parse_number(&s, '-', inode) && parse_number(&s, '\0', boottime);
}

bool identity_is_valid(const char *identity)
{
	size_t n = strspn(identity, "0123456789abcdef");
	uint64_t inode, boottime;

	return (n > 0 && n < BUILD_ID_SIZE && !identity[n]) ||
	       parse_inode(identity, &inode, &boottime);
}

bool identity_is_build_id(const char *identity, const char *build_id)
{
	const char *rest = startswith(identity, build_id);

	/* The kernel pads a module's build ID to 20 bytes. */
	return build_id[0] && rest && !rest[strspn(rest, "0")];
}

bool identity_matches(const char *identity, const ElfFile *f)
{
	char build_id[BUILD_ID_SIZE];
	uint64_t inode, boottime;
	struct stat st;

	if (!parse_inode(identity, &inode, &boottime))
		return identity_is_build_id(identity, elf_build_id(f->elf, build_id));

	return elf_file_stat(f, &st) == 0 && st.st_ino == inode &&
	       !file_changed_since(&st, boottime);
}

int identity_open(const char *identity, const char *path, ElfFile *f)
{
	int r = elf_file_open(f, path);

	if (r < 0)
		return r;

	if (!identity_matches(identity, f)) {
		elf_file_close(f);
		return -ESTALE;
	}

	return 0;
}

char *path_undeleted(const char *name)
{
	static const char mark[] = " (deleted)";
	size_t n = strlen(name);

	if (n > strlen(mark) && streq(name + n - strlen(mark), mark))
		n -= strlen(mark);

	return strndup(name, n);
}
