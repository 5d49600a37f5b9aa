/*
 * The list is the one value of an array map that no program uses, found by its name. It is text:
 * for each probe the fields below, each with a zero byte after it.
 */
#include "attach/running.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <inttypes.h>

#define LIST_NAME "varsnoop_list1"

enum field {
	FIELD_PID,
	FIELD_EVENT,
	FIELD_SYMBOL,
	FIELD_OFFSET,
	FIELD_IMAGE,
	FIELD_SOURCE,
	FIELD_PLACE,
	FIELD_FILE_OFFSET,
	FIELD_IS_RETURN,
	FIELD_ATTACH,
	FIELDS,
};

enum {
	MAX_LIST_SIZE = 64 << 20
};

static void add_text(struct text *list, const char *text)
{
	text_add(list, text ? text : "");
	text_add_char(list, '\0');
}

static void add_number(struct text *list, uint64_t number)
{
	text_printf(list, "%" PRIu64, number);
	text_add_char(list, '\0');
}

static void add_probe(struct text *list, const struct plan *plan, const struct plan_site *site,
		      enum attach_method kind)
{
	const struct plan_image *image = &plan->images.items[site->image];

	add_number(list, (uint64_t)getpid());
	add_text(list, plan->events.items[site->event].name);
	add_text(list, site->place.symbol);
	add_number(list, site->place.offset);
	add_text(list, image->kind == IMAGE_VMLINUX ? NULL : image->name);
	add_text(list, site->source);
	if (image->kind == IMAGE_MODULE && site_is_in_code(site))
		text_printf(list, "%s:", image->name);
	if (image->kind != IMAGE_USER && site_is_in_code(site))
		text_printf(list, "%s+%" PRIu64, site->place.anchor, site->place.anchor_offset);
	text_add_char(list, '\0');
	add_number(list, image->kind == IMAGE_USER ? site->place.anchor_offset : 0);
	add_number(list, site->kind == SITE_RETURN);
	add_number(list, kind);
}

int running_probes_publish(const struct plan *plan, const struct probes *probes)
{
	CLEANUP_TEXT struct text list = {0};
	const uint32_t key = 0;

	for (size_t i = 0; i < plan->sites.count; i++) {
		if (probes->sites[i].status == SITE_LIVE)
			add_probe(&list, plan, &plan->sites.items[i],
				  probes->sites[i].type->method);
	}

	int map = bpf_map_create(BPF_MAP_TYPE_ARRAY, LIST_NAME, sizeof(key), (uint32_t)list.length,
				 1, NULL);

	if (map >= 0)
		bpf_map_update_elem(map, &key, list.data, BPF_ANY);
	return map < 0 ? -1 : map;
}

static const char *text_or_null(const char *text)
{
	return *text ? text : NULL;
}

static uint64_t number_of(const char *text)
{
	return strtoull(text, NULL, 10);
}

/* `list` has a zero byte at `end`. */
static void parse_list(struct arena *arena, const char *list, const char *end,
		       running_probe_vector *probes)
{
	for (;;) {
		const char *fields[FIELDS];

		for (size_t i = 0; i < FIELDS; i++) {
			if (list >= end)
				return;
			fields[i] = list;
			list += strlen(list) + 1;
		}

		uint64_t kind = number_of(fields[FIELD_ATTACH]);

		if (kind == ATTACH_AUTO || kind > ATTACH_WATCHPOINT)
			return;
		vector_push(arena, probes,
			    (struct running_probe){
				    .pid = (pid_t)number_of(fields[FIELD_PID]),
				    .event = fields[FIELD_EVENT],
				    .symbol = fields[FIELD_SYMBOL],
				    .offset = number_of(fields[FIELD_OFFSET]),
				    .image = text_or_null(fields[FIELD_IMAGE]),
				    .source = text_or_null(fields[FIELD_SOURCE]),
				    .place = text_or_null(fields[FIELD_PLACE]),
				    .file_offset = number_of(fields[FIELD_FILE_OFFSET]),
				    .is_return = number_of(fields[FIELD_IS_RETURN]) != 0,
				    .attach = (enum attach_method)kind,
			    });
	}
}

/* A map that has gone meanwhile is no error. */
static void read_map(struct arena *arena, uint32_t id, running_probe_vector *probes)
{
	CLEANUP_CLOSE int map = bpf_map_get_fd_by_id(id);
	struct bpf_map_info info = {0};
	uint32_t size = sizeof(info), key = 0;

	if (map < 0 || bpf_obj_get_info_by_fd(map, &info, &size) || !equals(info.name, LIST_NAME) ||
	    info.type != BPF_MAP_TYPE_ARRAY || info.value_size > MAX_LIST_SIZE)
		return;

	char *list = arena_alloc(arena, info.value_size + 1, 1);

	if (bpf_map_lookup_elem(map, &key, list) == 0)
		parse_list(arena, list, list + info.value_size, probes);
}

struct error *running_probes_list(struct arena *arena, running_probe_vector *probes)
{
	for (uint32_t id = 0; bpf_map_get_next_id(id, &id) == 0;)
		read_map(arena, id, probes);
	if (errno == EPERM)
		return error_hint(error_new("listing the probes of running varsnoops needs "
					    "CAP_SYS_ADMIN"),
				  "run it as root");
	if (errno == ENOENT || errno == ENOSYS)
		return NULL;
	return error_system(errno, "cannot list the kernel's BPF maps");
}
