/* SPDX-License-Identifier: GPL-2.0 */
#include "collect/bpf-scan.h"

#include <bpf/btf.h>
#include <inttypes.h>

#include "collect/batch.h"
#include "kernel/bpf.h"

/* The kernel's BPF_MAX_SUBPROGS and KSYM_NAME_LEN. */
#define MAX_FUNCTIONS 256
#define NAME_SIZE 512

DEFINE_CLEANUP(struct btf *, btf__free)

typedef struct Program {
	struct bpf_prog_info info;
	uint64_t starts[MAX_FUNCTIONS];
	uint32_t sizes[MAX_FUNCTIONS];
	uint8_t tags[MAX_FUNCTIONS][BPF_TAG_SIZE];
	struct bpf_func_info types[MAX_FUNCTIONS];
} Program;

static int read_program(uint32_t id, Program *p)
{
	CLEANUP(closep) int fd = bpf_prog_get_fd_by_id(id);

	/* The kernel leaves the addresses as they are if it hides them. */
	*p = (Program){};
	p->info = (struct bpf_prog_info){
		.nr_jited_ksyms = MAX_FUNCTIONS,
		.jited_ksyms = (uintptr_t)p->starts,
		.nr_jited_func_lens = MAX_FUNCTIONS,
		.jited_func_lens = (uintptr_t)p->sizes,
		.nr_prog_tags = MAX_FUNCTIONS,
		.prog_tags = (uintptr_t)p->tags,
		.nr_func_info = MAX_FUNCTIONS,
		.func_info_rec_size = sizeof(p->types[0]),
		.func_info = (uintptr_t)p->types,
	};
	return fd < 0 ? fd : bpf_obj_get_info_by_fd(fd, &p->info, &(uint32_t){ sizeof(p->info) });
}

/* As the kernel's bpf_prog_ksym_set_name() has it. */
static void name_function(const Program *p, const struct btf *btf, uint32_t i, char out[NAME_SIZE])
{
	const struct btf_type *type =
		btf && i < p->info.nr_func_info ? btf__type_by_id(btf, p->types[i].type_id) : NULL;
	const char *name = type ? btf__name_by_offset(btf, type->name_off) : p->info.name;
	uint64_t tag;

	memcpy(&tag, i == 0 ? p->info.tag : p->tags[i], sizeof(tag));
	snprintf(out, NAME_SIZE, "bpf_prog_%016" PRIx64 "%s%s", be64toh(tag), name[0] ? "_" : "",
		 name);
}

static void put_program(Buffer *batch, const Program *p, const struct btf *btf, uint64_t time)
{
	for (uint32_t i = 0; i < MAX_FUNCTIONS && p->starts[i] != 0; i++) {
		KsymbolRecord symbol = { .start = p->starts[i], .size = p->sizes[i] };
		char name[NAME_SIZE];

		name_function(p, btf, i, name);
		batch_put(batch, PERF_RECORD_KSYMBOL, &symbol, sizeof(symbol), name, time);
	}
}

void bpf_scan_all(Buffer *batch, const PmuStatus *status)
{
	CLEANUP(btf__freep) struct btf *btf = NULL;
	uint32_t btf_id = 0;
	Program program;

	for (uint32_t id = 0; bpf_prog_get_next_id(id, &id) == 0;) {
		if (read_program(id, &program) < 0)
			continue;

		/* The programs of one file follow each other, and share it. */
		if (program.info.nr_func_info > 0 && program.info.btf_id != btf_id) {
			btf__free(btf);
			btf_id = program.info.btf_id;
			btf = btf__load_from_kernel_by_id(btf_id);
		}
		put_program(batch, &program, btf,
			    clock_convert(program.info.load_time, status->boottime, status->time));
	}
}
