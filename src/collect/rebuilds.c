#include "collect/rebuilds.h"

#include "base/log.h"
#include "kernel/bpf_links.h"

#define TRAMPOLINE_PREFIX "bpf_trampoline_"

enum {
	RING_SIZE = 32 << 10,
	LONGEST_RECORD = 1024,
};

/* Indexes into the run's links. */
typedef VECTOR(size_t) link_vector;

struct ksymbol_record {
	struct perf_event_header header;
	uint64_t address;
	uint32_t size;
	uint16_t type, flags;
	char name[];
};

static bool is_fexit(const struct rebuilds *rebuilds, const struct attachment *link)
{
	return link->fd >= 0 && link->type->is_trampoline && !link->is_entry_probe &&
	       rebuilds->plan->sites.items[link->sites.items[0]].kind == SITE_RETURN;
}

static void doubt_all(struct rebuilds *rebuilds)
{
	vector_for_each(link, &rebuilds->probes->links)
		link->has_uncounted_loss |= is_fexit(rebuilds, link);
	sideband_close(&rebuilds->sideband);
}

void rebuilds_start(struct rebuilds *rebuilds, const struct plan *plan, struct probes *probes)
{
	struct arena *arena = &rebuilds->arena;

	rebuilds->plan = plan;
	rebuilds->probes = probes;
	vector_for_each(link, &probes->links) {
		if (!is_fexit(rebuilds, link))
			continue;

		uint64_t key = link_trampoline_key(link->fd);
		void **links = table_slot(arena, &rebuilds->links, &key, sizeof(key));

		*links = *links ?: arena_alloc(arena, 1, sizeof(link_vector));
		vector_push(arena, (link_vector *)*links, (size_t)(link - probes->links.items));
	}
	if (rebuilds->links.count &&
	    sideband_open(&rebuilds->sideband, (struct perf_event_attr){.ksymbol = true},
			  RING_SIZE))
		doubt_all(rebuilds);
}

static void take_record(void *context, const struct sideband_record *record)
{
	struct rebuilds *rebuilds = context;
	const struct ksymbol_record *symbol = (const void *)record->header;

	if (symbol->header.type != PERF_RECORD_KSYMBOL ||
	    symbol->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER ||
	    !starts_with(symbol->name, TRAMPOLINE_PREFIX))
		return;

	uint64_t key = strtoull(symbol->name + strlen(TRAMPOLINE_PREFIX), NULL, 10);
	const link_vector *links = table_get(&rebuilds->links, &key, sizeof(key));

	for (size_t i = 0; links && i < links->count; i++) {
		const struct plan *plan = rebuilds->plan;
		struct attachment *link = &rebuilds->probes->links.items[links->items[i]];

		if (link->fd < 0 || link->has_uncounted_loss)
			continue;
		link->has_uncounted_loss = true;
		log_warning(
			"%s: another tracer has come to this function or left it, so the kernel "
			"dropped the returns of any calls in progress; how many is unknown",
			site_label(&rebuilds->arena, plan,
				   &plan->sites.items[link->sites.items[0]]));
	}
}

void rebuilds_check(struct rebuilds *rebuilds)
{
	if (sideband_drain(&rebuilds->sideband, take_record, rebuilds) >= LONGEST_RECORD)
		return;
	log_warning("too many BPF programs came and went to tell whether one of them cost fexit "
		    "some returns; how many were missed is unknown");
	doubt_all(rebuilds);
}

void rebuilds_deinit(struct rebuilds *rebuilds)
{
	sideband_close(&rebuilds->sideband);
	arena_deinit(&rebuilds->arena);
	*rebuilds = (struct rebuilds){0};
}
