/* SPDX-License-Identifier: GPL-2.0 */
#include "worker/worker.h"

int main(int argc, char **argv)
{
	return worker_main(argc, argv);
}
