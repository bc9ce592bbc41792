/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A perf.data, as tools/perf/Documentation/perf.data-file-format.txt describes it.
 *
 * Given real addresses, perf would name them from whatever files the reader's machine has. So each
 * name gets an invented address, and a PERF_RECORD_KSYMBOL that names it: the one record that
 * carries a symbol. perf applies those to the kernel alone, so every frame poses as the kernel's.
 * There is no mapping, and so nothing for perf to open.
 */
#include "render/profile.h"

#include <linux/perf_event.h>

#include "base/text.h"

#define MAGIC UINT64_C(0x32454c4946524550) /* "PERFILE2" */
#define FEATURE_NRCPUS 7
#define FEATURE_EVENT_DESC 12
#define RECORD_FINISHED_ROUND 68

#define FIRST_ADDRESS UINT64_C(0xffff000000000000)
#define SYMBOL_SIZE 16
/* A record's size has 16 bits. */
#define MAX_FRAMES 8000

typedef struct Section {
	uint64_t offset, size;
} Section;

typedef struct FileHeader {
	uint64_t magic, size, attr_size;
	Section attrs, data, event_types;
	uint64_t features[4];
} FileHeader;

/* The first version of perf_event_attr, which every perf reads whatever headers we had. */
typedef struct FileAttr {
	uint8_t attr[PERF_ATTR_SIZE_VER0];
	Section ids;
} FileAttr;

typedef struct CpuCounts {
	uint32_t available, online;
} CpuCounts;

typedef struct CommRecord {
	uint32_t pid, tid;
} CommRecord;

typedef struct KsymbolRecord {
	uint64_t address;
	uint32_t size;
	uint16_t type, flags;
} KsymbolRecord;

#define SAMPLE_TYPE                                                               \
	(PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN)

typedef struct SampleRecord {
	struct perf_event_header header;
	uint64_t ip;
	uint32_t pid, tid;
	uint64_t time, address;
	uint32_t cpu, reserved;
	uint64_t period, n_ips, context;
} SampleRecord;

static uint64_t address_of(uint32_t name)
{
	return FIRST_ADDRESS + (uint64_t)name * SYMBOL_SIZE;
}

/* Tasks are merged by name, so their IDs are invented too. 0 would be the idle task. */
static uint32_t pid_of(uint32_t task)
{
	return task + 1;
}

static size_t padded_size(const char *s)
{
	return (strlen(s) + 8) & ~(size_t)7;
}

static void put_padded(Buffer *out, const char *s)
{
	static const char zeros[8];

	buffer_put(out, s, strlen(s));
	buffer_put(out, zeros, padded_size(s) - strlen(s));
}

static void put_named_record(Buffer *out, uint32_t type, const void *body, size_t size,
			     const char *name)
{
	struct perf_event_header header = { .type = type };
	size_t total = sizeof(header) + size + padded_size(name);

	if (total > UINT16_MAX)
		out->error = -ENAMETOOLONG;

	header.size = total;
	buffer_put(out, &header, sizeof(header));
	buffer_put(out, body, size);
	put_padded(out, name);
}

static void put_sample(Buffer *out, const Selection *s, const Sample *sample, Buffer *path)
{
	size_t depth = selection_path(s, sample->call, path), n = MIN(depth, MAX_FRAMES);
	const struct EntryKey *key = &sample->entry->key;
	SampleRecord record = {
		.header.type = PERF_RECORD_SAMPLE,
		.header.misc = PERF_RECORD_MISC_KERNEL,
		.header.size = sizeof(record) + n * sizeof(uint64_t),
		.ip = address_of(selection_call(s, sample->call)->key.name),
		.pid = pid_of(sample->task),
		.tid = pid_of(sample->task),
		.time = s->query->from_ns,
		.address = key->address,
		.cpu = key->cpu == CPU_FOLDED ? UINT32_MAX : key->cpu,
		.period = sample->entry->weight,
		.n_ips = n + 1,
		.context = PERF_CONTEXT_KERNEL,
	};

	buffer_put(out, &record, sizeof(record));
	for (size_t i = 0; i < n; i++)
		buffer_put_u64(
			out, address_of(selection_call(s, ((uint32_t *)path->data)[i])->key.name));
}

static int put_records(Buffer *out, const Selection *s)
{
	const struct perf_event_header end = { RECORD_FINISHED_ROUND, 0, sizeof(end) };
	CLEANUP(buffer_clear) Buffer path = {};

	for (uint32_t i = 0; i < pool_size(&s->tasks); i++) {
		CommRecord comm = { pid_of(i), pid_of(i) };

		put_named_record(out, PERF_RECORD_COMM, &comm, sizeof(comm),
				 pool_get(&s->tasks, i));
	}

	for (uint32_t i = 0; i < pool_size(s->names); i++) {
		KsymbolRecord symbol = { .address = address_of(i), .size = SYMBOL_SIZE };

		put_named_record(out, PERF_RECORD_KSYMBOL, &symbol, sizeof(symbol),
				 pool_get(s->names, i));
	}

	for (uint32_t i = 0; i < s->n_samples; i++)
		put_sample(out, s, &s->samples[i], &path);

	/* Also keeps the data from being empty, which perf takes for a recording cut short. */
	buffer_put(out, &end, sizeof(end));
	return path.error ?: out->error;
}

static void fill_attr(FileAttr *out, const Query *q)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = PERF_ATTR_SIZE_VER0,
		.config = q->counts_ns ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_PAGE_FAULTS,
		.sample_period = 1,
		.sample_type = SAMPLE_TYPE,
		/* Or else perf report warns that the kernel has no mapping. */
		.exclude_kernel = true,
	};

	memcpy(out->attr, &attr, sizeof(out->attr));
}

/* The name given here replaces the one that perf would make of the attributes. */
static int put_event_description(Buffer *out, const FileAttr *attr, const char *event_name)
{
	CLEANUP(freep) char *name = text_escape(event_name);
	uint32_t n_events = 1, attr_size = sizeof(attr->attr), n_ids = 0, name_size;

	if (!name)
		return -ENOMEM;

	name_size = padded_size(name);
	buffer_put(out, &n_events, sizeof(n_events));
	buffer_put(out, &attr_size, sizeof(attr_size));
	buffer_put(out, attr->attr, attr_size);
	buffer_put(out, &n_ids, sizeof(n_ids));
	buffer_put(out, &name_size, sizeof(name_size));
	put_padded(out, name);
	return out->error;
}

/* Without it perf refuses --cpu, as it should if some samples have lost their CPU. */
static bool count_cpus(const Selection *s, CpuCounts *out)
{
	uint32_t n = 1;

	for (uint32_t i = 0; i < s->n_samples; i++) {
		if (s->samples[i].entry->key.cpu == CPU_FOLDED)
			return false;
		n = MAX(n, s->samples[i].entry->key.cpu + 1U);
	}

	*out = (CpuCounts){ n, n };
	return true;
}

int export_perf(const Selection *s, FILE *out)
{
	CLEANUP(buffer_clear) Buffer data = {}, description = {};
	FileAttr attr = {};
	FileHeader header = {
		.magic = MAGIC,
		.size = sizeof(header),
		.attr_size = sizeof(attr),
		.attrs = { sizeof(header), sizeof(attr) },
		.data.offset = sizeof(header) + sizeof(attr),
		.features = { UINT64_C(1) << FEATURE_EVENT_DESC },
	};
	Section features[2];
	size_t n_features = 0;
	CpuCounts cpus;
	bool has_cpus = count_cpus(s, &cpus);
	uint64_t offset;
	int r;

	fill_attr(&attr, s->query);
	r = put_records(&data, s) ?:
				    put_event_description(&description, &attr, s->query->event_name);
	if (r < 0)
		return r;

	header.data.size = data.size;

	/* The table of features follows the data, in the order of their bits. */
	offset = header.data.offset + data.size + (1 + has_cpus) * sizeof(*features);
	if (has_cpus) {
		header.features[0] |= UINT64_C(1) << FEATURE_NRCPUS;
		features[n_features++] = (Section){ offset + description.size, sizeof(cpus) };
	}
	features[n_features++] = (Section){ offset, description.size };

	fwrite(&header, sizeof(header), 1, out);
	fwrite(&attr, sizeof(attr), 1, out);
	fwrite(data.data, 1, data.size, out);
	fwrite(features, sizeof(*features), n_features, out);
	fwrite(description.data, 1, description.size, out);
	if (has_cpus)
		fwrite(&cpus, sizeof(cpus), 1, out);
	return 0;
}
