#include "output/summary.h"

#include <inttypes.h>

#include "output/digits.h"
#include "output/escape.h"

/* With more events than this, text lists only those that something happened to. */
enum {
	MAX_IDLE_EVENTS = 10
};

/* What the plan knows of an event that the kernel's counts cannot show. */
struct caveats {
	bool has_unseen, has_uncertain_filter;
	bool is_start, is_end;
	enum call_role apart; /* ROLE_INNER unless its hits are no lines of output */
};

/* One for each event, to be freed. */
static struct caveats *caveats_of(const struct plan *plan)
{
	struct caveats *caveats = xcalloc(plan->events.count, sizeof(*caveats));

	vector_for_each(site, &plan->sites) {
		if (site->role == ROLE_CALLEE ||
		    (!view_has_callees(plan->view) && (!site->is_shown || plan->aggregation)))
			caveats[site->event].apart = site->role;
		caveats[site->event].is_start |= site_is_start(site);
		caveats[site->event].is_end |= site_is_end(site);
		caveats[site->event].has_unseen |= site->unseen != NULL;
		caveats[site->event].has_uncertain_filter |= site->filter_doubt != NULL;
	}
	return caveats;
}

static void add_missed(struct text *out, const struct event_counts *counts, struct caveats caveats,
		       const char *unknown)
{
	if (counts->missed_is_known && !caveats.has_unseen)
		add_decimal(out, counts->missed);
	else
		text_add(out, unknown);
}

static void add_pair_counts(struct text *out, const struct event_counts *counts,
			    struct caveats caveats, bool is_json)
{
	const struct {
		const char *name;
		uint64_t count;
		bool is_shown;
	} rows[] = {
		{"replaced", counts->replaced, caveats.is_start},
		{"no_room", counts->no_room, caveats.is_start},
		{"open", counts->open, caveats.is_start},
		{"no_start", counts->no_start, caveats.is_end},
		{"no_key", counts->no_key,
		 counts->no_key || (is_json && (caveats.is_start || caveats.is_end))},
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		if (rows[i].is_shown)
			text_printf(out, is_json ? ",\"%s\":%" PRIu64 : " %s=%" PRIu64,
				    rows[i].name, rows[i].count);
	}
}

static void add_json_counts(struct text *out, const struct plan_event *event,
			    const struct event_counts *count, struct caveats caveats)
{
	text_add(out, "{\"event\":");
	add_json_string(out, event->name);
	add_json_member_if_set(out, "group", event->group);
	if (caveats.apart != ROLE_CALLEE)
		text_printf(out,
			    ",\"hits\":%" PRIu64 ",\"filtered\":%" PRIu64 ",\"limited\":%" PRIu64
			    ",\"recorded\":%" PRIu64,
			    count->hits, count->filtered, count->limited, count->recorded);
	text_printf(out, ",\"dropped\":%" PRIu64 ",\"missed\":", count->dropped);
	add_missed(out, count, caveats, "null");
	add_pair_counts(out, count, caveats, true);
	if (caveats.has_uncertain_filter)
		text_add(out, ",\"flags\":{\"filtered\":[\"uncertain\"]}");
	text_add_char(out, '}');
}

void add_json_summary(struct text *out, const struct plan *plan, const struct event_counts *counts)
{
	static const char *const keys[] = {
		[ROLE_INNER] = "events", [ROLE_ROOT] = "roots", [ROLE_CALLEE] = "callees"};
	CLEANUP_FREE struct caveats *caveats = caveats_of(plan);

	text_add(out, "{\"type\":\"summary\"");
	for (enum call_role role = 0; role < ARRAY_SIZE(keys); role++) {
		const size_t before = out->length;
		size_t count = 0;

		text_printf(out, ",\"%s\":[", keys[role]);
		for (size_t i = 0; i < plan->events.count; i++) {
			if (caveats[i].apart != role)
				continue;
			text_add(out, count++ ? "," : "");
			add_json_counts(out, &plan->events.items[i], &counts[i], caveats[i]);
		}
		text_add_char(out, ']');
		if (!count && role != ROLE_INNER)
			out->length = before;
	}
	text_add(out, "}\n");
}

static bool has_loss(const struct event_counts *counts)
{
	return counts->dropped || counts->no_room || (counts->missed_is_known && counts->missed);
}

void add_text_summary(struct text *out, const struct plan *plan, const struct event_counts *counts)
{
	CLEANUP_FREE struct caveats *caveats = caveats_of(plan);
	size_t left_out = 0;

	text_add(out, "Summary:\n");
	for (size_t i = 0; i < plan->events.count; i++) {
		const struct event_counts *count = &counts[i];

		if (plan->events.count > MAX_IDLE_EVENTS && !count->hits && !has_loss(count)) {
			left_out++;
			continue;
		}
		text_add(out, "  ");
		add_name(out, plan->events.items[i].name);
		if (caveats[i].apart != ROLE_CALLEE)
			text_printf(out,
				    " hits=%" PRIu64 " filtered=%" PRIu64 " limited=%" PRIu64
				    " recorded=%" PRIu64,
				    count->hits, count->filtered, count->limited, count->recorded);
		text_printf(out, " dropped=%" PRIu64 " missed=", count->dropped);
		add_missed(out, count, caveats[i], "unknown");
		add_pair_counts(out, count, caveats[i], false);
		if (caveats[i].apart == ROLE_ROOT)
			text_add(out, " (root)");
		if (caveats[i].has_uncertain_filter)
			text_add(out, " (uncertain filter)");
		text_add_char(out, '\n');
	}
	if (left_out)
		text_printf(out, "  %zu event%s had no hits\n", left_out, plural(left_out));
}

bool summary_has_loss(const struct plan *plan, const struct event_counts *counts)
{
	for (size_t i = 0; i < plan->events.count; i++)
		if (has_loss(&counts[i]))
			return true;
	return false;
}
