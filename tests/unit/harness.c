// SPDX-License-Identifier: GPL-2.0
#include "harness.h"

#include <fcntl.h>
#include <limits.h>

static struct CMUnitTest tests[64];
static size_t n_tests;

void harness_add(const char *name, CMUnitTestFunction function)
{
	if (n_tests == ELEMENTSOF(tests))
		abort();
	tests[n_tests++] = (struct CMUnitTest){ .name = name, .test_func = function };
}

uint32_t random_below(uint32_t n)
{
	static uint64_t state = 1;

	state = state * UINT64_C(6364136223846793005) + 1;
	return (state >> 32) * n >> 32;
}

int scratch_dir(void)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/pevd-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	assert_non_null(mkdtemp(path));
	fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	assert_ok(fd);
	return fd;
}

int main(int argc, char *argv[])
{
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);

	return _cmocka_run_group_tests(argv[0], tests, n_tests, NULL, NULL);
}
