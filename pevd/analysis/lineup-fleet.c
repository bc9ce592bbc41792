/* SPDX-License-Identifier: GPL-2.0 */
#include "analysis/lineup-fleet.h"

#include "analysis/course.h"
#include "analysis/verdict.h"
#include "base/pool.h"

/* A machine with too few boots of its own is lent others, until it has so many. */
#define LENT_BASELINE 20
/* Enough for that, whichever of them are its own. */
#define MAX_PEERS (LENT_BASELINE + MIN_BASELINE_TO_PASS)
/* Of one machine, against a baseline. */
#define MAX_CANDIDATES 16

/* A boot that is shown. */
typedef struct Seat {
	CatalogEntry *entry;
	uint32_t kind, machine;
	size_t order;
	bool is_judged;
} Seat;

typedef struct Host {
	Entries history; /* with the kept boots */
	bool has_lost_latest;
} Host;

/* Of one machine, in one group. */
typedef struct Holding {
	uint32_t machine;
	Entries earlier; /* those that finished */
	Entries judged;
} Holding;

typedef LIST(Holding) Holdings;

typedef struct Dealer {
	Lineup *lineup;
	Arena *arena;
	bool has_baseline;
	Pool kinds, machines;
	LIST(Host) hosts; /* by machine */
	LIST(Seat) seats;
} Dealer;

static void dealer_init(Dealer *d, Lineup *l, bool has_baseline)
{
	*d = (Dealer){ .lineup = l, .arena = &l->arena, .has_baseline = has_baseline };
	pool_init(&d->kinds);
	pool_init(&d->machines);
}

static void dealer_clear(Dealer *d)
{
	pool_clear(&d->kinds);
	pool_clear(&d->machines);
}

/* Returns its ID, or 0 after a failure. */
static uint32_t id_in(Dealer *d, Pool *pool, const char *name)
{
	int id = pool_add(pool, name);

	d->arena->error = d->arena->error ?: MIN(id, 0);
	return MAX(id, 0);
}

static void add_seat(Dealer *d, CatalogEntry *entry, bool is_judged)
{
	list_add(d->arena, &d->seats,
		 { entry, id_in(d, &d->kinds, entry->kind), id_in(d, &d->machines, entry->machine),
		   d->seats.n, is_judged });
}

static int compare_seats(const void *left, const void *right)
{
	const Seat *a = left, *b = right;
	int order = COMPARE(a->kind, b->kind) ?: COMPARE(a->machine, b->machine);

	return order ?: COMPARE(a->order, b->order);
}

static Entries last_of(Entries entries, size_t n)
{
	return entries.n > n ? (Entries){ entries.items + entries.n - n, n } : entries;
}

/* Each machine's last boot, and then each one's last but one. A history's judged boot may serve too. */
static Entries find_peers(const Dealer *d, Holdings holdings)
{
	Entries peers = {};

	for (size_t depth = 1; depth <= MAX_PEERS; depth++)
		FOR_EACH(h, holdings)
			if (peers.n < MAX_PEERS && depth <= h->earlier.n)
				list_add(d->arena, &peers, h->earlier.items[h->earlier.n - depth]);

	FOR_EACH(h, holdings)
		if (peers.n < MAX_PEERS && !d->has_baseline && h->judged.n > 0 &&
		    h->judged.items[0]->finished)
			list_add(d->arena, &peers, h->judged.items[0]);

	return peers;
}

static void lend(Arena *arena, Subject *s, Entries peers)
{
	const char *machine = s->candidates.items[0]->machine;
	Entries earlier = {};
	size_t n_own = 0;

	FOR_EACH(entry, s->earlier)
		n_own += (*entry)->finished && streq((*entry)->kind, s->kind);
	/* What was accepted for this machine need not be normal for its peers. */
	if (n_own >= MIN_BASELINE_TO_PASS || s->accepted)
		return;

	FOR_EACH(peer, peers)
		if (earlier.n + n_own < LENT_BASELINE && !streq((*peer)->machine, machine))
			list_add(arena, &earlier, *peer);

	s->n_lent = earlier.n;
	FOR_EACH(entry, s->earlier)
		list_add(arena, &earlier, *entry);
	s->earlier = earlier;
}

static Subject subject_of(const Dealer *d, const Holding *h)
{
	const CatalogEntry *latest = h->judged.items[h->judged.n - 1];
	Machine *machine = arena_reserve(d->arena, NULL, 1, sizeof(*machine));
	Subject s = {
		.kind = latest->kind,
		.candidates = last_of(h->judged, MAX_CANDIDATES),
		.earlier = h->earlier,
		.has_baseline = d->has_baseline,
	};

	if (machine) {
		*machine = (Machine){ latest->hostname, latest->machine_id };
		list_add(d->arena, &s.machines, machine);
	}
	if (!d->has_baseline) {
		subject_place(&s, d->hosts.items[h->machine].history);
		s.has_lost_latest = d->hosts.items[h->machine].has_lost_latest;
	}

	return s;
}

/*
 * Against a baseline, machines with too few boots for a test are also judged together, as they would
 * be in a check of their kind alone. An image may get a new machine ID each time it boots.
 */
static void add_pooled(const Dealer *d, Group *group, Holdings holdings)
{
	Subject pooled = {
		.kind = group->kind, .has_baseline = true, .is_pooled = true, .are_strangers = true
	};

	FOR_EACH(s, group->subjects) {
		if (s->candidates.n >= SHORTEST_RUN || s->machines.n == 0 ||
		    pooled.candidates.n + s->candidates.n > MAX_SIDE)
			continue;

		pooled.are_strangers &= s->n_lent == s->earlier.n;
		list_add(d->arena, &pooled.machines, s->machines.items[0]);
		FOR_EACH(entry, s->candidates)
			list_add(d->arena, &pooled.candidates, *entry);
	}

	FOR_EACH(h, holdings)
		FOR_EACH(entry, h->earlier)
			list_add(d->arena, &pooled.earlier, *entry);
	if (pooled.machines.n > 1 && pooled.candidates.n >= SHORTEST_RUN)
		list_add(d->arena, &group->subjects, pooled);
}

static void add_group(Dealer *d, const Seat *seats, size_t n)
{
	Group group = { .kind = seats->entry->kind };
	Holdings holdings = {};
	Entries peers;

	for (const Seat *seat = seats; seat < seats + n; seat++) {
		Holding *h;

		if (seat == seats || seat->machine != seat[-1].machine)
			list_add(d->arena, &holdings, { .machine = seat->machine });
		h = list_last(holdings);
		if (!h || (!seat->is_judged && !seat->entry->finished))
			continue;

		list_add(d->arena, seat->is_judged ? &h->judged : &h->earlier, seat->entry);
		list_add(d->arena, &group.compared, seat->entry);
	}

	peers = find_peers(d, holdings);
	FOR_EACH(h, holdings)
		if (h->judged.n > 0) {
			Subject s = subject_of(d, h);

			lend(d->arena, &s, peers);
			list_add(d->arena, &group.subjects, s);
		}

	group.n_machines = group.subjects.n;
	if (group.n_machines == 0) {
		d->lineup->n_unlike += n;
		return;
	}

	if (d->has_baseline)
		add_pooled(d, &group, holdings);
	d->lineup->n_unfinished += n - group.compared.n;
	list_add(d->arena, &d->lineup->groups, group);
}

static int compare_groups(const void *left, const void *right)
{
	const Group *a = left, *b = right;

	return COMPARE(b->n_machines, a->n_machines) ?: strcmp(a->kind, b->kind);
}

static void deal(Dealer *d)
{
	const Seat *seats = d->seats.items;

	list_sort(d->seats, compare_seats);
	for (size_t i = 0, end = 0; i < d->seats.n && !d->arena->error; i = end) {
		while (end < d->seats.n && seats[end].kind == seats[i].kind)
			end++;
		add_group(d, seats + i, end - i);
	}

	list_sort(d->lineup->groups, compare_groups);
}

static void seat_host(Dealer *d, Host *host)
{
	CatalogEntry *latest = NULL;

	for (size_t i = host->history.n; i-- > 0 && !latest;) {
		CatalogEntry *entry = host->history.items[i];
		CLEANUP(boot_freep) Boot *boot = NULL;

		if (entry->is_kept)
			continue;

		if (entry->was_read_whole || catalog_read_or_skip(entry, WITH_OWNERS, &boot) == 0)
			latest = entry;
		host->has_lost_latest |= !latest ||
					 catalog_has_lost_later(&d->lineup->earlier, latest);
	}

	FOR_EACH(entry, host->history)
		if (!(*entry)->is_kept && !(*entry)->is_damaged)
			add_seat(d, *entry, *entry == latest);
}

void lineup_deal_histories(Lineup *l, Entries all)
{
	CLEANUP(dealer_clear) Dealer d = {};

	dealer_init(&d, l, false);
	FOR_EACH(entry, all) {
		uint32_t machine = id_in(&d, &d.machines, (*entry)->machine);

		if (machine == d.hosts.n)
			list_add(d.arena, &d.hosts, {});
		if (d.arena->error)
			return;
		list_add(d.arena, &d.hosts.items[machine].history, *entry);
	}

	FOR_EACH(host, d.hosts)
		seat_host(&d, host);
	deal(&d);
}

void lineup_deal_against(Lineup *l, Entries candidates, Entries baseline)
{
	CLEANUP(dealer_clear) Dealer d = {};

	dealer_init(&d, l, true);
	FOR_EACH(entry, candidates)
		add_seat(&d, *entry, true);
	FOR_EACH(entry, baseline)
		add_seat(&d, *entry, false);
	deal(&d);
}
