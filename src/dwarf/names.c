#include "dwarf/names.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "base/log.h"
#include "dwarf/outline.h"
#include "dwarf/prefilter.h"
#include "dwarf/reference.h"
#include "dwarf/split.h"

/* The units that define each function name that was announced or asked for. */
struct name_index {
	struct table units_by_name; /* to unit_vector */
	string_vector waiting;      /* names in the table that no pass has looked for yet */
	unit_vector always;         /* units with code whose names are in other units */
	bool is_checked;            /* a pass has read every unit */
};

struct name_pass {
	struct debug_info *info;
	struct dwarf_unit *unit; /* being scanned */
	struct arena *arena;
	const char *wanted;
	name_match_vector *matches;
	unit_vector *units;
};

bool name_matches(const char *name, const char *wanted)
{
	if (!name || name[0] != wanted[0] || !starts_with(name, wanted))
		return false;
	name += strlen(wanted);
	return !*name || (*name == '<' && ends_with(name, ">") && !starts_with(wanted, "operator"));
}

static void scan_one(struct scanner *scanner, struct dwarf_unit *unit, const u64_vector *candidates)
{
	struct name_pass *pass = scanner->context;

	pass->unit = unit;
	scanner->info = (struct bytes){unit->start - unit->header.offset, unit->header.end};
	scanner->abbreviations = file_section(unit->file, SECTION_ABBREV);
	scanner->strings = file_strings(unit->file);
	const char *problem = scan_unit(scanner, &unit->header, candidates);

	if (problem)
		note_corruption(unit->file, "in the unit at offset %#" PRIx64 ", %s",
				unit->header.offset, problem);
}

/*
 * A skeleton unit holds little besides its root DIE, so larger units are ruled out without being
 * opened.
 */
static bool may_be_skeleton(const struct dwarf_unit *unit)
{
	const uint64_t largest_skeleton = 4096;

	if (unit->header.encoding.version >= 5)
		return unit->header.type == DW_UT_skeleton;
	return file_section(unit->file, SECTION_ADDR).size &&
	       (unit->header.end - unit->header.offset < largest_skeleton ||
		!file_section(unit->file, SECTION_ARANGES).size);
}

/*
 * The unit that has the DIEs to scan. NULL if its .dwo cannot be used; the search then goes on, and
 * names_missing() reports it.
 */
static struct dwarf_unit *scannable_unit(struct dwarf_unit *unit)
{
	struct debug_info *info = unit->file->info;
	struct dwarf_unit *half = may_be_skeleton(unit) ? unit_with_dies(unit) : unit;

	if (!half) {
		error_destroy(info->failure);
		info->failure = NULL;
		if (!info->incomplete_unit)
			info->incomplete_unit = unit;
	}
	return half;
}

void names_missing(struct debug_info *info, bool has_found)
{
	if (!info->incomplete_unit || has_failed(info) ||
	    (has_found && info->has_warned_of_split_file))
		return;
	unit_with_dies(info->incomplete_unit);
	if (!has_found || !info->failure)
		return;
	log_warning("%s; what it describes is left out", info->failure->message);
	error_destroy(info->failure);
	info->failure = NULL;
	info->has_warned_of_split_file = true;
}

/*
 * Scans every unit of the file. With `names`, only the DIEs that could have one of those names are
 * sure to be visited.
 */
static void scan_file(struct scanner *scanner, struct dwarf_file *file, const string_vector *names)
{
	CLEANUP_PREFILTER struct prefilter prefilter = {0};

	if (names)
		prefilter_init(&prefilter, file, names);
	for_each_unit(whole, file) {
		struct dwarf_unit *unit = scannable_unit(whole);

		if (!unit)
			continue;
		const u64_vector *candidates =
			unit == whole ? prefilter_candidates(&prefilter, &unit->header) : NULL;

		if (!candidates || candidates->count)
			scan_one(scanner, unit, candidates);
	}
}

/*
 * After link-time optimization or dwz, a DIE's name may be in another unit, which the scan does not
 * follow.
 */
static const char *name_of(struct dwarf_unit *unit, const struct scanned_die *die)
{
	struct die whole;

	if (die->name || !die->is_named_elsewhere ||
	    !unit_die(unit, die->offset - unit->header.offset, &whole))
		return die->name;
	return die_string(&whole, DW_AT_name);
}

static bool visit_named(const struct scanned_die *die, void *context)
{
	struct name_pass *pass = context;
	const char *name = name_of(pass->unit, die);

	if ((name && equals(name, pass->wanted)) ||
	    (die->linkage_name && equals(die->linkage_name, pass->wanted)))
		vector_push(pass->arena, pass->matches, (struct name_match){pass->unit, *die});
	return true;
}

static void find_in_unit(struct dwarf_unit *unit, enum scan_kind kind, const char *name,
			 struct arena *arena, name_match_vector *found)
{
	struct name_pass pass = {unit->file->info, .arena = arena, unqualified(name), found, NULL};
	CLEANUP_SCANNER struct scanner scanner = {.kind = kind, visit_named, &pass};
	unit_vector units = {0};

	unit_with_imports(unit, &scanner.arena, &units);
	/* A unit by gcc does not say which type units have the enumerators that it uses. */
	if (kind == SCAN_ENUMERATORS && language_is_cxx(unit->language))
		file_type_units(unit->file, &scanner.arena, &units);
	vector_for_each(member, &units)
		scan_one(&scanner, *member, NULL);
}

static void find_in_image(struct debug_info *info, enum scan_kind kind, const char *name,
			  struct arena *arena, name_match_vector *found)
{
	struct name_pass pass = {info, .arena = arena, unqualified(name), found, NULL};
	CLEANUP_SCANNER struct scanner scanner = {.kind = kind, visit_named, &pass};
	const string_vector names = {&pass.wanted, 1, 1};

	scan_file(&scanner, info->file, &names);
	if (info->shared)
		scan_file(&scanner, info->shared, &names);
	names_missing(info, found->count);
}

const name_match_vector *names_find(struct debug_info *info, struct dwarf_unit *unit,
				    enum scan_kind kind, const char *name)
{
	CLEANUP_ARENA struct arena scratch = {0};
	const char *key = arena_printf(&scratch, "%p %d %s", (void *)unit, kind, name);
	name_match_vector *found = table_get_string(&info->matches, key);

	if (found)
		return found;
	found = arena_alloc(&info->arena, 1, sizeof(*found));
	if (unit)
		find_in_unit(unit, kind, name, &info->arena, found);
	else
		find_in_image(info, kind, name, &info->arena, found);
	if (!has_failed(info))
		*table_slot_string(&info->arena, &info->matches, key) = found;
	return found;
}

static bool visit_enum(const struct scanned_die *die, void *context)
{
	struct name_pass *pass = context;

	if (die->tag == DW_TAG_enumeration_type && !die->is_declaration)
		vector_push(pass->arena, pass->matches, (struct name_match){pass->unit, *die});
	return true;
}

void names_find_enums(struct debug_info *info, struct dwarf_unit *unit, struct arena *arena,
		      name_match_vector *found)
{
	struct name_pass pass = {info, .arena = arena, .matches = found};
	CLEANUP_SCANNER struct scanner scanner = {.kind = SCAN_TYPES, visit_enum, &pass};
	unit_vector units = {0};

	if (unit)
		unit_with_imports(unit, &scanner.arena, &units);
	else
		scan_file(&scanner, info->file, NULL);
	if (!unit && info->shared)
		scan_file(&scanner, info->shared, NULL);
	vector_for_each(member, &units)
		scan_one(&scanner, *member, NULL);
}

bool match_die(const struct name_match *match, const char *name, struct die *die)
{
	struct dwarf_unit *unit = match->unit;

	if (!unit_die(unit, match->die.offset - unit->header.offset, die))
		return false;
	if (unqualified(name) == name)
		return true;
	const char *qualified = die_qualified_name(die);

	return qualified && equals(qualified, starts_with(name, "::") ? name + 2 : name);
}

static void add_unit(struct arena *arena, unit_vector *units, struct dwarf_unit *unit)
{
	if (units && (!units->count || units->items[units->count - 1] != unit))
		vector_push(arena, units, unit);
}

static void index_name(struct name_pass *pass, const char *name, size_t length)
{
	struct name_index *index = pass->info->names;

	add_unit(&pass->info->arena, table_get(&index->units_by_name, name, length), pass->unit);
}

static bool visit_for_index(const struct scanned_die *die, void *context)
{
	struct name_pass *pass = context;

	if (die->is_named_elsewhere) {
		add_unit(&pass->info->arena, &pass->info->names->always, pass->unit);
		return false;
	}
	if (die->is_declaration)
		return true;
	if (die->name)
		index_name(pass, die->name, strlen(die->name));
	if (die->name && !die->is_c_like)
		index_name(pass, die->name, strcspn(die->name, "<"));
	if (die->linkage_name)
		index_name(pass, die->linkage_name, strlen(die->linkage_name));
	return true;
}

/*
 * Collects the units that may have a match for a glob. A pattern can span the namespaces of a name,
 * which the scan does not know, so every C++ or Rust unit counts.
 */
static bool visit_for_glob(const struct scanned_die *die, void *context)
{
	struct name_pass *pass = context;

	if (die->is_declaration ||
	    (die->is_c_like && !die->is_named_elsewhere &&
	     (!die->name || fnmatch(pass->wanted, die->name, 0)) &&
	     (!die->linkage_name || fnmatch(pass->wanted, die->linkage_name, 0))))
		return true;
	add_unit(pass->arena, pass->units, pass->unit);
	return false;
}

static unit_vector *expect_name(struct debug_info *info, const char *name)
{
	if (!info->names)
		info->names = arena_alloc(&info->arena, 1, sizeof(*info->names));
	name = unqualified(name);
	void **slot = table_slot_string(&info->arena, &info->names->units_by_name, name);

	if (!*slot) {
		*slot = arena_alloc(&info->arena, 1, sizeof(unit_vector));
		vector_push(&info->arena, &info->names->waiting, arena_strdup(&info->arena, name));
	}
	return *slot;
}

void debug_info_expect_names(struct debug_info *info, const string_vector *names)
{
	vector_for_each(name, names)
		expect_name(info, *name);
}

static void run_index_pass(struct debug_info *info, const string_vector *names)
{
	struct name_pass pass = {.info = info};
	CLEANUP_SCANNER struct scanner scanner = {.kind = SCAN_FUNCTIONS, visit_for_index, &pass};

	scan_file(&scanner, info->file, names);
}

static int compare_units(const void *left, const void *right)
{
	return COMPARE(*(const uintptr_t *)left, *(const uintptr_t *)right);
}

static const unit_vector *units_with_name(struct debug_info *info, const char *name)
{
	const unit_vector *named = expect_name(info, name);
	struct name_index *index = info->names;

	if (string_vector_contains(&index->waiting, unqualified(name))) {
		run_index_pass(info, &index->waiting);
		index->waiting.count = 0;
	}
	return named;
}

bool debug_info_may_have_function(struct debug_info *info, const char *name)
{
	return units_with_name(info, name)->count || info->names->always.count || has_failed(info);
}

static void find_indexed(struct debug_info *info, const char *name, struct arena *arena,
			 unit_vector *found)
{
	const unit_vector *named = units_with_name(info, name);
	struct name_index *index = info->names;
	unit_vector all = {0};

	/* The prefilter reads no DIEs, so only a full pass can show that damage hides the name. */
	if (!named->count && !index->is_checked) {
		index->is_checked = true;
		run_index_pass(info, NULL);
	}
	vector_for_each(unit, named)
		vector_push(arena, &all, *unit);
	vector_for_each(unit, &index->always)
		vector_push(arena, &all, *unit);
	vector_sort(&all, compare_units);
	vector_for_each(unit, &all)
		add_unit(arena, found, *unit);
}

void names_find_function_units(struct debug_info *info, const char *name, bool is_glob,
			       struct arena *arena, unit_vector *found)
{
	if (info->walks_every_unit) {
		for_each_unit(unit, info->file)
			if (unit_with_dies(unit))
				vector_push(arena, found, unit->split);
	} else if (is_glob) {
		struct name_pass pass = {info, .arena = arena, name, NULL, found};
		CLEANUP_SCANNER struct scanner scanner = {
			.kind = SCAN_FUNCTIONS, visit_for_glob, &pass};

		scan_file(&scanner, info->file, NULL);
	} else {
		find_indexed(info, name, arena, found);
	}
}
