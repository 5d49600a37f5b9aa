/*
 * Each PID has its changes, in order of time. A query walks them backwards from its moment: a
 * mapping that holds the address answers it, an exec ends the search, and a fork passes it on to
 * the parent as that was then. So a PID that is used again, or a late event, needs no special care.
 */
#include "symbolize/history.h"

#include "base/clock.h"
#include "base/vector.h"

enum {
	/* Past this many changes, processes that exited a while ago are dropped. */
	CHANGES_BEFORE_PRUNING = 32 * 1024,
	SECONDS_KEPT_AFTER_EXIT = 2,
	MAX_CHANGES_KEPT = 8 * 1024, /* of one process */
};

struct process_change {
	uint64_t time_ns;
	enum process_event_kind kind;
	uint32_t parent;
	struct mapping mapping;
};

struct process_history {
	VECTOR(struct process_change) changes;
};

void history_forget_processes(struct history *history)
{
	arena_deinit(&history->process_arena);
	history->processes = (struct table){0};
	history->change_count = 0;
}

void history_deinit(struct history *history)
{
	history_forget_processes(history);
	arena_deinit(&history->file_arena);
}

static struct mapped_file *file_of(struct history *history, const struct process_event *event)
{
	struct arena *arena = &history->file_arena;
	CLEANUP_TEXT struct text key = {0};

	/* A 32-bit program has another vDSO than ours, at an address that it can reach. */
	if (!event->path ||
	    (equals(event->path, VDSO_PATH) ? event->start <= UINT32_MAX
					    : event->path[0] != '/' || event->path[1] == '/'))
		return NULL;
	text_add_bytes(&key, &event->inode, sizeof(event->inode));
	text_add(&key, event->build_id ? event->build_id : "");
	text_add(&key, event->path);
	void **file = table_slot(arena, &history->files, key.data, key.length);

	if (!*file)
		*file = arena_new(
			arena, struct mapped_file, .path = arena_strdup(arena, event->path),
			.build_id = event->build_id ? arena_strdup(arena, event->build_id) : NULL,
			.inode = event->inode);
	return *file;
}

static void add_change(struct history *history, uint32_t pid, const struct process_change *change)
{
	struct arena *arena = &history->process_arena;
	void **slot = table_slot(arena, &history->processes, &pid, sizeof(pid));

	if (!*slot)
		*slot = arena_alloc(arena, 1, sizeof(struct process_history));
	struct process_history *process = *slot;
	struct process_change *place = vector_push(arena, &process->changes, *change);

	for (; place > process->changes.items && place[-1].time_ns > change->time_ns; place--)
		place[0] = place[-1];
	*place = *change;
	history->change_count++;
}

static void prune(struct history *history)
{
	CLEANUP_ARENA struct arena old_arena = history->process_arena;
	const struct table old = history->processes;

	history->process_arena = (struct arena){0};
	history_forget_processes(history);
	for (const struct table_entry *entry = old.entries; entry < old.entries + old.capacity;
	     entry++) {
		const struct process_history *process = entry->value;

		if (!process)
			continue;
		const struct process_change *changes = process->changes.items;
		size_t end = process->changes.count, first = end;

		while (first > 0 && end - first < MAX_CHANGES_KEPT &&
		       (changes[first - 1].kind != PROCESS_EXIT ||
			history->latest_ns - changes[first - 1].time_ns <
				SECONDS_KEPT_AFTER_EXIT * NS_PER_SECOND))
			first--;
		for (; first < end; first++)
			add_change(history, *(const uint32_t *)entry->key, &changes[first]);
	}
	history->kept_count = history->change_count;
}

void history_add(struct history *history, const struct process_event *event)
{
	history->latest_ns = LARGER(history->latest_ns, event->time_ns);
	if (event->kind == PROCESS_EVENTS_LOST) {
		if (!history->loss_end_ns || event->since_ns < history->loss_start_ns)
			history->loss_start_ns = event->since_ns;
		history->loss_end_ns = LARGER(history->loss_end_ns, event->time_ns);
		return;
	}
	if (history->change_count >= CHANGES_BEFORE_PRUNING + 2 * history->kept_count)
		prune(history);
	add_change(history, event->pid,
		   &(struct process_change){
			   .time_ns = event->time_ns,
			   .kind = event->kind,
			   .parent = event->parent,
			   .mapping = {event->start, event->end, event->offset,
				       file_of(history, event)},
		   });
}

struct history_query {
	const struct history *history;
	uint64_t address;
	uint64_t trusted_since_ns; /* a lost event may have undone what is older */
	bool spans_programs;
	struct mapping *found;
};

static enum history_answer search(const struct history_query *query, uint32_t pid, uint64_t time_ns,
				  unsigned ancestors)
{
	const struct process_history *process =
		table_get(&query->history->processes, &pid, sizeof(pid));

	for (size_t i = process && ancestors < MAX_ANCESTORS ? process->changes.count : 0; i--;) {
		const struct process_change *change = &process->changes.items[i];
		const struct mapping *mapping = &change->mapping;

		if (change->time_ns > time_ns)
			continue;
		if (change->time_ns < query->trusted_since_ns)
			break;
		if (query->address - mapping->start < mapping->end - mapping->start) {
			*query->found = *mapping;
			return HISTORY_FOUND;
		}
		if (change->kind == PROCESS_FORK)
			return search(query, change->parent, change->time_ns, ancestors + 1);
		if (change->kind == PROCESS_EXEC && !query->spans_programs)
			return HISTORY_UNMAPPED;
	}
	return HISTORY_INCOMPLETE;
}

uint64_t history_present_time(const struct history *history, uint32_t pid)
{
	const struct process_history *process = table_get(&history->processes, &pid, sizeof(pid));

	for (size_t i = process ? process->changes.count : 0; i--;) {
		const struct process_change *change = &process->changes.items[i];

		if (change->kind == PROCESS_EXEC || change->kind == PROCESS_FORK)
			return LARGER(change->time_ns, history->loss_end_ns);
	}
	return history->loss_end_ns;
}

enum history_answer history_find(const struct history *history, uint32_t pid, uint64_t time_ns,
				 uint64_t address, struct mapping *found)
{
	const uint64_t moment = time_ns ? time_ns : UINT64_MAX;
	const struct history_query query = {
		.history = history,
		.address = address,
		.trusted_since_ns = moment > history->loss_start_ns ? history->loss_end_ns : 0,
		.spans_programs = !time_ns,
		.found = found,
	};
	enum history_answer answer = search(&query, pid, moment, 0);

	return answer == HISTORY_INCOMPLETE && history_present_time(history, pid) > moment
		       ? HISTORY_UNMAPPED
		       : answer;
}

uint32_t history_parent(const struct history *history, uint32_t pid)
{
	const struct process_history *process = table_get(&history->processes, &pid, sizeof(pid));

	for (size_t i = process ? process->changes.count : 0; i--;) {
		if (process->changes.items[i].kind == PROCESS_FORK)
			return process->changes.items[i].parent;
	}
	return 0;
}
