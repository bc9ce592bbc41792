/* SPDX-License-Identifier: GPL-2.0 */
#include "kernel/sampler.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "kernel/bpf.h"
#include "kernel/lockdown.h"

#define PINS BPF_FS "/pevd_sampler_1"
/* Renamed when it is complete. */
#define NEW_PINS PINS "_new"
#define NEW_LINK "new"

/* The first holds the records of 600 modules; the second those of 2,000 execs. */
#define RARE_RING_SIZE (256 << 10)
#define NOTES_RING_SIZE (256 << 10)

static const uint8_t object_file[] __attribute__((aligned(8))) = {
#include "kernel/sampler-object.h"
};

static int pin_all(struct bpf_object *object)
{
	struct bpf_program *program;
	char path[PATH_MAX];
	struct bpf_map *map;
	int r = mkdir(NEW_PINS, 0700) < 0 ? negative_errno() : 0;

	bpf_object__for_each_map(map, object) {
		snprintf(path, sizeof(path), NEW_PINS "/%s", bpf_map__name(map));
		if (r == 0 && !bpf_map__is_internal(map))
			r = bpf_map__pin(map, path);
	}

	bpf_object__for_each_program(program, object) {
		snprintf(path, sizeof(path), NEW_PINS "/%s", bpf_program__name(program));
		if (r == 0 && bpf_program__autoload(program))
			r = bpf_program__pin(program, path);
	}

	return r == 0 && rename(NEW_PINS, PINS) < 0 ? negative_errno() : r;
}

static int load(uint32_t n_cpus, uint32_t ring_size)
{
	CLEANUP(bpf_object__closep) struct bpf_object *object = NULL;
	int r = bpf_check_fs() ?: bpf_open(object_file, sizeof(object_file), &object);

	if (r < 0)
		return r;

	/* It may not read the kernel's memory there, and there are no tracepoints to read. */
	(void)bpf_program__set_autoload(bpf_object__find_program_by_name(object, "pevd_trace"),
					lockdown_check() != -EPERM);

	r = bpf_resize(object, "witnesses", n_cpus) ?: bpf_resize(object, "samples", ring_size);
	r = r						       ?:
		    bpf_resize(object, "rare", RARE_RING_SIZE) ?:
		    bpf_resize(object, "notes", NOTES_RING_SIZE);
	r = r ?: copy_ring_prepare(object) ?: bpf_object__load(object);
	if (r < 0)
		return r;

	bpf_remove_pins(NEW_PINS);
	r = pin_all(object);
	if (r < 0)
		bpf_remove_pins(NEW_PINS);
	return r;
}

static int open_pins(Sampler *s)
{
	static const char *const rings[] = { PINS "/samples", PINS "/rare", PINS "/notes" };
	int r;

	s->dir_fd = open(PINS, O_PATH | O_CLOEXEC);
	s->configs_fd = bpf_obj_get(PINS "/configs");
	s->slots_fd = bpf_obj_get(PINS "/slots");
	s->witnesses_fd = bpf_obj_get(PINS "/witnesses");
	s->writers_fd = bpf_obj_get(PINS "/writers");
	s->overflow_fd = bpf_obj_get(PINS "/pevd_overflow");
	s->trace_fd = bpf_obj_get(PINS "/pevd_trace");
	s->witness_fd = bpf_obj_get(PINS "/pevd_witness");
	r = MIN(MIN(s->configs_fd, s->slots_fd),
		MIN(s->witnesses_fd, MIN(s->overflow_fd, s->witness_fd)));

	for (SamplerRing ring = 0; ring < N_SAMPLER_RINGS; ring++) {
		s->rings[ring] = BPF_RING_NONE;
		r = r < 0 ? r : bpf_ring_open(&s->rings[ring], rings[ring]);
	}

	s->copies = COPY_RING_NONE;
	r = r < 0 ? r : copy_ring_open_pinned(&s->copies, PINS "/copies");

	for (uint32_t position = 0; position < SAMPLER_POSITIONS && r >= 0; position++)
		r = bpf_map_lookup_elem(s->configs_fd, &position, &s->configs[position]);
	return r;
}

int sampler_new(uint32_t n_cpus, uint32_t ring_size, Sampler **out)
{
	CLEANUP(sampler_freep) Sampler *s = NULL;
	int r = sampler_is_pinned() ? 0 : load(n_cpus, ring_size);

	if (r < 0)
		return r;

	s = calloc(1, sizeof(*s));
	r = s ? open_pins(s) : -ENOMEM;
	if (r < 0)
		return r;

	*out = TAKE_PTR(s);
	return 0;
}

Sampler *sampler_free(Sampler *s)
{
	if (!s)
		return NULL;

	for (SamplerRing ring = 0; ring < N_SAMPLER_RINGS; ring++)
		bpf_ring_close(&s->rings[ring]);
	copy_ring_close(&s->copies);
	closep(&s->dir_fd);
	closep(&s->configs_fd);
	closep(&s->slots_fd);
	closep(&s->witnesses_fd);
	closep(&s->writers_fd);
	closep(&s->overflow_fd);
	closep(&s->trace_fd);
	closep(&s->witness_fd);
	free(s);
	return NULL;
}

bool sampler_is_pinned(void)
{
	return access(PINS, F_OK) == 0;
}

void sampler_unpin(void)
{
	bpf_remove_pins(PINS);
}

static int configure(Sampler *s, uint32_t position, const SamplerConfig *config)
{
	int r = memcmp(config, &s->configs[position], sizeof(*config)) == 0 ?
			0 :
			bpf_map_update_elem(s->configs_fd, &position, config, 0);

	if (r == 0)
		s->configs[position] = *config;
	return r;
}

int sampler_start(Sampler *s, uint32_t position, SamplerConfig config, const SamplerSlot *slots)
{
	sampler_stop(s, position);
	config.epoch = s->configs[position].epoch + 1;

	return bpf_map_update_elem(s->slots_fd, &position, slots, 0) ?:
		       configure(s, position, &config);
}

void sampler_stop(Sampler *s, uint32_t position)
{
	char prefix[16];

	if (s->configs[position].id == 0)
		return;

	snprintf(prefix, sizeof(prefix), "%" PRIu32 "-", position);
	bpf_unlink_pins(PINS, prefix);
	(void)configure(s, position, &(SamplerConfig){ .epoch = s->configs[position].epoch });
}

int sampler_set_interval(Sampler *s, uint32_t position, uint64_t interval)
{
	SamplerConfig config = s->configs[position];

	config.interval = interval;
	return configure(s, position, &config);
}

int sampler_read(const Sampler *s, uint32_t position, SamplerSlot *slots)
{
	return bpf_map_lookup_elem(s->slots_fd, &position, slots);
}

bool sampler_is_writing(const Sampler *s)
{
	uint64_t n = 0;

	(void)bpf_map_lookup_elem(s->writers_fd, &(uint32_t){ 0 }, &n);
	return n > 0;
}

static const char *link_name(char out[NAME_MAX], uint32_t position, uint32_t cpu)
{
	if (cpu == SAMPLER_ALL_CPUS)
		snprintf(out, NAME_MAX, "%" PRIu32 "-all", position);
	else
		snprintf(out, NAME_MAX, "%" PRIu32 "-%" PRIu32, position, cpu);
	return out;
}

/* A tracepoint takes each program only once, so a second event on it needs a copy. */
static int link_copy(int perf_fd, const struct bpf_link_create_opts *options)
{
	CLEANUP(bpf_object__closep) struct bpf_object *object = NULL;
	struct bpf_program *program, *trace;
	int r = bpf_open(object_file, sizeof(object_file), &object);
	char path[PATH_MAX];
	struct bpf_map *map;

	if (r < 0)
		return r;

	trace = bpf_object__find_program_by_name(object, "pevd_trace");
	bpf_object__for_each_program(program, object)
		(void)bpf_program__set_autoload(program, program == trace);

	r = copy_ring_prepare(object);
	bpf_object__for_each_map(map, object) {
		CLEANUP(closep) int fd = -1;

		if (bpf_map__is_internal(map))
			continue;

		snprintf(path, sizeof(path), PINS "/%s", bpf_map__name(map));
		fd = bpf_obj_get(path);
		r = r ?: fd < 0 ? fd : bpf_map__reuse_fd(map, fd);
	}

	r = r ?: bpf_object__load(object);
	return r ?: bpf_link_create(bpf_program__fd(trace), perf_fd, BPF_PERF_EVENT, options);
}

/* Before Linux 6.5, pinning takes no folder's descriptor. */
static int pin_link(const Sampler *s, int link, const char *name)
{
	CLEANUP(closep) int back = open(".", O_PATH | O_CLOEXEC);
	int r;

	if (back < 0 || fchdir(s->dir_fd) < 0)
		return negative_errno();

	unlink(NEW_LINK);
	r = bpf_obj_pin(link, NEW_LINK);
	if (r == 0 && rename(NEW_LINK, name) < 0)
		r = negative_errno();
	return fchdir(back) < 0 ? negative_errno() : r;
}

int sampler_attach(Sampler *s, uint32_t position, uint32_t cpu, int perf_fd, bool timed)
{
	uint64_t microseconds = clock_now(CLOCK_BOOTTIME) / 1000;
	LIBBPF_OPTS(bpf_link_create_opts, options,
		    .perf_event.bpf_cookie = microseconds << SAMPLER_COOKIE_SHIFT |
					     (timed ? SAMPLER_COOKIE_TIMED : 0) | position);
	int program = cpu == SAMPLER_ALL_CPUS ? s->trace_fd : s->overflow_fd;
	SamplerConfig config = s->configs[position];
	CLEANUP(closep) int link = -1;
	char name[NAME_MAX];

	link = program < 0 ? program : bpf_link_create(program, perf_fd, BPF_PERF_EVENT, &options);
	if (link == -EEXIST && cpu == SAMPLER_ALL_CPUS)
		link = link_copy(perf_fd, &options);
	if (link < 0)
		return link;

	config.is_timed = timed;
	return configure(s, position, &config) ?: pin_link(s, link, link_name(name, position, cpu));
}

void sampler_detach(const Sampler *s, uint32_t position, uint32_t cpu)
{
	char name[NAME_MAX];

	unlinkat(s->dir_fd, link_name(name, position, cpu), 0);
}

bool sampler_is_attached(const Sampler *s, uint32_t position, uint32_t cpu)
{
	char name[NAME_MAX];

	return faccessat(s->dir_fd, link_name(name, position, cpu), F_OK, 0) == 0;
}

int sampler_set_witness(const Sampler *s, uint32_t cpu, int perf_fd)
{
	return perf_fd < 0 ? bpf_map_delete_elem(s->witnesses_fd, &cpu) :
			     bpf_map_update_elem(s->witnesses_fd, &cpu, &perf_fd, 0);
}

bool sampler_witness_runs(const Sampler *s, uint32_t cpu)
{
	LIBBPF_OPTS(bpf_test_run_opts, options, .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = cpu);

	return bpf_prog_test_run_opts(s->witness_fd, &options) == 0 && options.retval == 1;
}

const SamplerConfig *sampler_find_config(const Sampler *s, const SamplerHeader *header)
{
	const SamplerConfig *config = &s->configs[MIN(header->position, SAMPLER_POSITIONS - 1)];

	return config->id != 0 && config->epoch == header->epoch ? config : NULL;
}

int sampler_parse(Reader in, SamplerRecord *out)
{
	const SamplerHeader *header = &out->header;

	reader_get(&in, &out->header, sizeof(out->header));
	out->kernel = reader_take(&in, header->n_kernel * sizeof(*out->kernel));
	out->user = reader_take(&in, header->n_user * sizeof(*out->user));
	out->places = reader_take(&in, header->n_places * sizeof(*out->places));
	out->raw = reader_take(&in, header->raw_size);
	return in.error;
}

const char *sampler_raw_string(const SamplerConfig *config, const SamplerRecord *record)
{
	Reader raw = reader_of(record->raw, record->header.raw_size), field = raw;

	reader_take(&field, config->dynamic_fields[0]);
	reader_take(&raw, reader_u32(&field) & 0xffff);
	if (!record->raw || config->dynamic_fields[0] == 0 || field.error || raw.error ||
	    !memchr(raw.data, '\0', raw.left))
		return "";

	return (const char *)raw.data;
}
