/* SPDX-License-Identifier: GPL-2.0 */
#include "model/space.h"

void space_clear(Space *space)
{
	buffer_clear(&space->regions);
	space->version = 0;
}

/* The position of the first region that ends after `address`. */
static size_t first_after(const Space *space, uint64_t address)
{
	size_t low = 0, high = space_size(space);

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (space_at(space, middle)->end <= address)
			low = middle + 1;
		else
			high = middle;
	}

	return low;
}

const Region *space_find(const Space *space, uint64_t address)
{
	size_t i = first_after(space, address);

	return i < space_size(space) && space_at(space, i)->start <= address ? space_at(space, i) :
									       NULL;
}

/* Put `region`, or nothing if that is NULL, in the place of all from `start` to `end`. */
static int replace(Space *space, uint64_t start, uint64_t end, const Region *region)
{
	size_t size = space_size(space), first = first_after(space, start), last = first, n = 0;
	Region pieces[3];

	if (start >= end)
		return 0;

	space->version = 0;
	while (last < size && space_at(space, last)->start < end)
		last++;

	if (first < last && space_at(space, first)->start < start) {
		pieces[n] = *space_at(space, first);
		pieces[n++].end = start;
	}
	if (region)
		pieces[n++] = *region;
	if (first < last && space_at(space, last - 1)->end > end) {
		pieces[n] = *space_at(space, last - 1);
		pieces[n].offset += end - pieces[n].start;
		pieces[n++].start = end;
	}

	if (!buffer_extend(&space->regions, n * sizeof(Region)))
		return -ENOMEM;

	memmove(space_at(space, first + n), space_at(space, last), (size - last) * sizeof(Region));
	memcpy(space_at(space, first), pieces, n * sizeof(Region));
	space->regions.size -= (last - first) * sizeof(Region);
	return 0;
}

int space_map(Space *space, const Region *region)
{
	return replace(space, region->start, region->end, region);
}

int space_unmap(Space *space, uint64_t start, uint64_t end)
{
	return replace(space, start, end, NULL);
}

void space_encode(const Space *space, Buffer *out)
{
	buffer_put_blob(out, space->regions.data, space->regions.size);
}

int space_decode(Space *space, Reader *in, uint32_t n_objects)
{
	Reader regions = reader_blob(in);

	for (uint64_t end = 0; regions.left > 0;) {
		Region region;

		reader_get(&regions, &region, sizeof(region));
		if (regions.error || region.object >= n_objects || region.start < end ||
		    region.start >= region.end)
			return -EBADMSG;

		buffer_put(&space->regions, &region, sizeof(region));
		end = region.end;
	}

	return in->error ?: space->regions.error;
}
