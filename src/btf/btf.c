/*
 * Opening BTF and finding names in it. Most runs ask for a handful of names, for which an index
 * would cost more than it saves. So one pass sorts the names into a list for each kind, a lookup
 * scans its list, and a list is indexed only once it has been scanned often.
 */
#include "btf/btf.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "btf/convert.h"
#include "btf/salvage.h"
#include "type/compare.h"
#include "type/name.h"

#define WORKAROUNDS "--btf FILE gives another; --no-btf does without"

enum {
	SCANS_BEFORE_INDEX = 100
};

static void find_text(struct btf_info *info)
{
	uint32_t size;
	const struct btf_header *header = btf__raw_data(info->btf, &size);

	info->text = btf__str_by_offset(info->btf, 0);
	if (header && header->magic == BTF_MAGIC && info->text)
		info->text_size = header->str_len;
}

/* Parses a file without libbpf's messages. Gives NULL and sets errno if libbpf refuses it. */
static struct btf *parse_file(const char *path, const struct btf_info *base)
{
	libbpf_print_fn_t print = libbpf_set_print(NULL);
	struct btf *btf = btf__parse_split(path, base ? base->btf : NULL);
	int number = errno;

	libbpf_set_print(print);
	errno = number;
	return btf;
}

/*
 * Copies BTF into a file in memory, since before version 1.4 libbpf takes a module's BTF only from
 * a file. The caller closes `*fd`.
 */
static struct error *copy_to_file(struct arena *arena, const char *name, const void *data,
				  size_t size, int *fd, const char **path)
{
	*fd = memfd_create("btf", MFD_CLOEXEC);
	int number = *fd < 0 ? errno : file_write_all(*fd, data, size);

	*path = arena_printf(arena, "/proc/self/fd/%d", *fd);
	return number ? error_system(number, "cannot copy the BTF in %s", name) : NULL;
}

/* Under a longer header libbpf may mistake a new kind for an old one, whose low bits it has. */
static bool has_newer_header(const struct btf *btf)
{
	uint32_t size;
	const struct btf_header *header = btf__raw_data(btf, &size);

	return header && header->hdr_len > offsetof(struct btf_header, str_len) + sizeof(uint32_t);
}

/* Replaces `info->btf`, which may be NULL, if the file has records of unknown kinds. */
static struct error *salvage_file(const char *path, struct btf_info *info)
{
	CLEANUP_TEXT struct text bytes = {0};
	CLEANUP_CLOSE int fd = -1;

	btf_read_bytes(path, &bytes);
	struct salvage salvage = btf_salvage(bytes.data, bytes.length, info->first_id);
	CLEANUP_TEXT struct text kept = salvage.bytes;
	const char *trouble =
		arena_printf(&info->arena,
			     "the BTF in %s has a record of kind %" PRIu32 " as type %" PRIu32
			     ", which is newer than this varsnoop "
			     "or corrupt, and does not say how long that is",
			     info->name, salvage.kind, salvage.id);

	if (salvage.result == SALVAGE_NOTHING_NEW)
		return NULL;
	if (salvage.result == SALVAGE_IMPOSSIBLE)
		return error_hint(error_new("%s", trouble),
				  "a newer varsnoop may read it; " WORKAROUNDS);
	if (salvage.result == SALVAGE_START)
		info->loss =
			arena_printf(&info->arena,
				     "%s; the types and functions after it are left out (a newer "
				     "varsnoop, DWARF or --btf FILE may have them)",
				     trouble);
	TRY(copy_to_file(&info->arena, info->name, kept.data, kept.length, &fd, &path));
	btf__free(info->btf);
	info->btf = parse_file(path, info->base);
	return NULL;
}

static struct error *load(const char *path, struct btf_info *info)
{
	const char *name = info->name;

	/*
	 * A module's type IDs continue from its base's last ID, which is unknown if the base was
	 * read only in part.
	 */
	if (info->base && info->base->loss)
		return error_hint(error_new("the BTF in %s builds on that in %s, of which only the "
					    "start can be read",
					    name, info->base->name),
				  WORKAROUNDS);
	info->btf = parse_file(path, info->base);
	int number = errno;

	if (!info->btf && (number == EACCES || number == EPERM || number == EMFILE))
		return error_system(number, "cannot read the BTF in %s", name);
	if (!info->btf && (number == ENOENT || number == ENODATA))
		return error_new("%s holds no BTF", name);
	if (!info->btf || has_newer_header(info->btf))
		TRY(salvage_file(path, info));
	return info->btf
		       ? NULL
		       : error_hint(error_new("%s is not BTF, or is cut, corrupt or too new", name),
				    WORKAROUNDS);
}

static struct error *parse(const char *path, const char *name, struct btf_info *base,
			   struct btf_info **out)
{
	struct btf_info *info = xcalloc(1, sizeof(*info));

	info->name = arena_strdup(&info->arena, name);
	info->base = base;
	info->first_id = base ? btf__type_cnt(base->btf) : 1;
	struct error *error = load(path, info);

	if (error) {
		btf_info_close(info);
		return error;
	}
	if (!base)
		find_text(info);
	*out = info;
	return NULL;
}

struct error *btf_info_open(const char *path, struct btf_info *base, struct btf_info **out)
{
	struct stat status;

	if (stat(path, &status))
		return error_system(errno, "cannot read the BTF in %s", path);
	if (!S_ISREG(status.st_mode))
		return error_new("cannot read the BTF in %s: it is not a regular file", path);
	return parse(path, path, base, out);
}

struct error *btf_info_parse(const char *name, const void *data, size_t size, struct btf_info *base,
			     struct btf_info **out)
{
	CLEANUP_ARENA struct arena arena = {0};
	CLEANUP_CLOSE int fd = -1;
	const char *path;

	TRY(copy_to_file(&arena, name, data, size, &fd, &path));
	return parse(path, name, base, out);
}

const char *btf_info_loss(const struct btf_info *info)
{
	return info->loss;
}

void btf_info_close(struct btf_info *info)
{
	if (!info)
		return;
	btf__free(info->btf);
	arena_deinit(&info->arena);
	free(info);
}

static enum name_space space_of(const struct btf_type *raw)
{
	switch (btf_kind(raw)) {
	case BTF_KIND_FUNC:
		return NAMES_FUNCTION;
	case BTF_KIND_VAR:
		return NAMES_VARIABLE;
	case BTF_KIND_STRUCT:
		return NAMES_STRUCT;
	case BTF_KIND_UNION:
		return NAMES_UNION;
	case BTF_KIND_ENUM:
	case BTF_KIND_ENUM64:
		return NAMES_ENUM;
	case BTF_KIND_TYPEDEF:
		return NAMES_TYPEDEF;
	default:
		return NAME_SPACES;
	}
}

static void add_name(struct btf_info *info, enum name_space space, uint32_t offset, uint32_t id)
{
	const char *name = offset < info->text_size ? info->text + offset
						    : btf__str_by_offset(info->btf, offset);

	if (name)
		vector_push(&info->arena, &info->names[space].entries,
			    (struct name_entry){.name = name, .id = id});
}

static void list_names(struct btf_info *info)
{
	uint32_t end = btf__type_cnt(info->btf), count = end - info->first_id;
	/*
	 * Each list gets room for every type: untouched pages cost nothing, whereas growing a list
	 * would copy it.
	 */
	struct name_entry *room =
		arena_alloc_unset(&info->arena, (size_t)count * NAME_SPACES, sizeof(*room));

	for (size_t space = 0; space < NAME_SPACES; space++) {
		info->names[space].entries.capacity = count;
		info->names[space].entries.items = room + space * count;
	}
	for (uint32_t id = info->first_id; id < end; id++) {
		const struct btf_type *raw = btf__type_by_id(info->btf, id);
		enum name_space space = space_of(raw);

		if (space != NAME_SPACES)
			add_name(info, space, raw->name_off, id);
	}
	info->has_names = true;
}

static void list_enumerators(struct btf_info *info)
{
	vector_for_each(entry, &info->names[NAMES_ENUM].entries) {
		const struct btf_type *raw = btf__type_by_id(info->btf, entry->id);

		for (uint32_t i = 0; i < btf_vlen(raw); i++)
			add_name(info, NAMES_ENUMERATOR,
				 btf_is_enum(raw) ? btf_enum(raw)[i].name_off
						  : btf_enum64(raw)[i].name_off,
				 entry->id);
	}
	info->has_enumerators = true;
}

static void build_index(struct arena *arena, struct name_list *list)
{
	for (size_t i = list->entries.count; i--;) {
		struct name_entry *entry = &list->entries.items[i];
		void **first = table_slot_string(arena, &list->first, entry->name);

		if (*first)
			entry->next = (uint32_t)((struct name_entry *)*first - entry);
		*first = entry;
	}
}

/* `name` is not empty. */
static const struct name_entry *scan(const struct name_list *list, size_t from, const char *name)
{
	const struct name_entry *end = list->entries.items + list->entries.count;
	const char first = name[0], second = name[1];

#pragma GCC unroll 4
	for (const struct name_entry *entry = list->entries.items + from; entry < end; entry++)
		if (entry->name[0] == first && entry->name[1] == second &&
		    equals(entry->name, name))
			return entry;
	return NULL;
}

static const struct name_entry *first_named(struct btf_info *info, enum name_space space,
					    const char *name)
{
	struct name_list *list = &info->names[space];

	if (!info->has_names)
		list_names(info);
	if (space == NAMES_ENUMERATOR && !info->has_enumerators)
		list_enumerators(info);
	if (!*name)
		return NULL;
	if (!list->first.count && ++list->scans > SCANS_BEFORE_INDEX)
		build_index(&info->arena, list);
	return list->first.count ? table_get_string(&list->first, name) : scan(list, 0, name);
}

static const struct name_entry *next_named(const struct btf_info *info, enum name_space space,
					   const struct name_entry *entry)
{
	const struct name_list *list = &info->names[space];

	if (list->first.count)
		return entry->next ? entry + entry->next : NULL;
	return scan(list, (size_t)(entry - list->entries.items) + 1, entry->name);
}

/* The type of the function or variable. */
static const struct type *type_of(struct btf_info *info, const struct name_entry *entry)
{
	return btf_info_convert(info, btf__type_by_id(info->btf, entry->id)->type);
}

const struct type *btf_info_function(struct btf_info *info, const char *name, size_t *count)
{
	const struct name_entry *first = first_named(info, NAMES_FUNCTION, name);
	const struct type *type = first ? type_of(info, first) : NULL;

	*count = 0;
	for (const struct name_entry *at = first; at; at = next_named(info, NAMES_FUNCTION, at))
		++*count;
	return type && type->kind == TYPE_FUNCTION ? type : NULL;
}

uint32_t btf_info_function_id(struct btf_info *info, const char *name)
{
	const struct name_entry *first = first_named(info, NAMES_FUNCTION, name);

	return first ? first->id : 0;
}

const struct type *btf_info_variable(struct btf_info *info, const char *name)
{
	const struct name_entry *first = first_named(info, NAMES_VARIABLE, name);
	const struct type *type = first ? type_of(info, first) : NULL;

	for (const struct name_entry *at = first; at; at = next_named(info, NAMES_VARIABLE, at))
		if (!type_same_layout(type, type_of(info, at)))
			return NULL;
	return type;
}

/* False for a kind of type that is not looked up by name. */
static bool space_of_type_kind(enum type_kind kind, enum name_space *space)
{
	if (kind == TYPE_STRUCT)
		*space = NAMES_STRUCT;
	else if (kind == TYPE_UNION)
		*space = NAMES_UNION;
	else if (kind == TYPE_ENUM)
		*space = NAMES_ENUM;
	else if (kind == TYPE_TYPEDEF)
		*space = NAMES_TYPEDEF;
	else
		return false;
	return true;
}

struct error *btf_info_type(struct btf_info *info, enum type_kind kind, const char *name,
			    const struct type **out)
{
	enum name_space space;

	*out = NULL;
	if (!space_of_type_kind(kind, &space))
		return NULL;
	for (const struct name_entry *at = first_named(info, space, name); at;
	     at = next_named(info, space, at)) {
		const struct type *type = btf_info_convert(info, at->id);

		if (type->is_declaration)
			continue;
		if (*out && !type_same_layout(*out, type))
			return error_hint(
				error_new("%s has several different definitions in %s",
					  type_name(&info->arena, type), info->name),
				"reach it through a variable of that type, or use offsets");
		if (!*out)
			*out = type;
	}
	return *out || !info->base ? NULL : btf_info_type(info->base, kind, name, out);
}

struct error *btf_info_enumerator(struct btf_info *info, const char *name,
				  const struct enumerator **out, bool *is_signed)
{
	*out = NULL;
	for (const struct name_entry *at = first_named(info, NAMES_ENUMERATOR, name); at;
	     at = next_named(info, NAMES_ENUMERATOR, at)) {
		const struct type *type = btf_info_convert(info, at->id);

		vector_for_each(enumerator, &type->enumerators) {
			if (!equals(enumerator->name, name))
				continue;
			if (*out && (*out)->value != enumerator->value)
				return error_hint(error_new("%s has several different values in %s",
							    name, info->name),
						  "write the number instead");
			*out = enumerator;
			*is_signed = type->is_signed;
		}
	}
	return *out || !info->base ? NULL : btf_info_enumerator(info->base, name, out, is_signed);
}

bool btf_info_offset(struct btf_info *info, const char *name, const char *member, uint32_t *offset)
{
	const struct type *type;
	bool is_found = false;
	CLEANUP_ERROR struct error *error = btf_info_type(info, TYPE_STRUCT, name, &type);

	if (!error && type)
		error = type_offset_of(type, member, offset, &is_found);
	return is_found;
}

void btf_info_enums(struct btf_info *info, const char *prefix, struct arena *arena,
		    type_vector *found)
{
	uint32_t last = 0;

	first_named(info, NAMES_ENUMERATOR, "");
	vector_for_each(entry, &info->names[NAMES_ENUMERATOR].entries) {
		if (entry->id == last || !starts_with(entry->name, prefix))
			continue;
		last = entry->id;
		vector_push(arena, found, btf_info_convert(info, entry->id));
	}
	if (info->base)
		btf_info_enums(info->base, prefix, arena, found);
}
