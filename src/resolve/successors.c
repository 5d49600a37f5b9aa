/*
 * A function that is renamed or split keeps the words of its name: getname lives on in do_getname
 * and getname_flags, do_unlinkat in filename_unlinkat, __kmalloc in __kmalloc_noprof, and
 * mark_page_accessed in folio_mark_accessed. Counting changed letters finds none of these.
 */
#include "resolve/successors.h"

#include "resolve/symbol_names.h"

enum {
	NAMES_SHOWN = 6,
	SHORTEST_CORE = 3,
	SHORTEST_INNER_CORE = 5, /* a shorter one is in too many names to mean anything there */
};

/* How a name is like the missing one. The numbers rank the hints, the lowest first. */
enum kinship {
	KIN_NONE = 0,
	KIN_SAME_CORE = 1,
	KIN_SAME_WORDS = 2,
	KIN_EXTENDS = 3,  /* getname_flags */
	KIN_PREFIXED = 4, /* filename_unlinkat */
	KIN_CONTAINS = 5,
};

struct relative {
	const struct symbol *symbol;
	const char *name;
	enum kinship kinship;
};

typedef VECTOR(struct relative) relative_vector;

/* A name without what only marks a wrapper or an inner function. */
static const char *core_of(struct arena *arena, const char *name)
{
	name += strspn(name, "_");
	if (starts_with(name, "do_"))
		name += strlen("do_");
	return ends_with(name, "_noprof")
		       ? arena_strndup(arena, name, strlen(name) - strlen("_noprof"))
		       : name;
}

/* The words of a name in sorted order, with "page" for "folio", its successor in the kernel. */
static const char *words_of(struct arena *arena, const char *core)
{
	string_vector words = {0};

	for (char *rest = arena_strdup(arena, core); rest;) {
		const char *word = strsep(&rest, "_");

		vector_push(arena, &words, equals(word, "folio") ? "page" : word);
	}
	string_vector_sort_unique(&words);
	return string_vector_join(arena, &words, "_", SIZE_MAX);
}

/* What the kernel's macros make for each tracepoint and system call. */
static bool is_generated(const char *name)
{
	static const char *const marks[] = {
		"__traceiter_", "__probestub_", "__SCT__", "__bpf_trace_", "perf_trace_",
		"trace_event_", "trace_raw_",   "_sys_",   "__pi_",
	};

	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		if (strstr(name, marks[i]))
			return true;
	return false;
}

static enum kinship kinship_of(const char *name, const char *core, const char *words)
{
	CLEANUP_ARENA struct arena scratch = {0};
	const char *other = core_of(&scratch, name);
	const size_t length = strlen(core), other_length = strlen(other);

	if (equals(other, core))
		return KIN_SAME_CORE;
	if (other_length + 1 >= length && other_length <= length + 1 &&
	    equals(words_of(&scratch, other), words))
		return KIN_SAME_WORDS;
	for (const char *at = other; (at = strstr(at, core)); at++)
		if ((at == other || at[-1] == '_') && (!at[length] || at[length] == '_'))
			return at == other ? KIN_EXTENDS : at[length] ? KIN_CONTAINS : KIN_PREFIXED;
	return KIN_NONE;
}

static int compare_relatives(const void *left, const void *right)
{
	const struct relative *a = left, *b = right;

	if (a->kinship != b->kinship)
		return COMPARE(a->kinship, b->kinship);
	return COMPARE(strlen(a->name), strlen(b->name)) ?: strcmp(a->name, b->name);
}

/* The longest word, which every relative has; not "page" or "folio" if there is another. */
static const char *key_word(struct arena *arena, const char *words)
{
	const char *best = "";

	for (char *rest = arena_strdup(arena, words); rest;) {
		const char *word = strsep(&rest, "_");

		if (strlen(word) > strlen(best) && !equals(word, "page"))
			best = word;
	}
	return best;
}

static void find_relatives(struct arena *arena, const struct image *image, const char *name,
			   relative_vector *found)
{
	const char *core = core_of(arena, name), *words = words_of(arena, core);
	const char *key = key_word(arena, words);

	for (size_t i = 0; strlen(core) >= SHORTEST_CORE && i < image->symbols->count; i++) {
		const struct symbol *symbol = &image->symbols->items[i];

		if (!strstr(symbol->name, key) || !symbol_is_function(symbol) ||
		    (image->kind == IMAGE_MODULE && !image_owns(image, symbol)) ||
		    (image->kind != IMAGE_USER && is_generated(symbol->name)))
			continue;
		const char *stem =
			arena_strndup(arena, symbol->name, symbol_stem_length(symbol->name));
		enum kinship kinship =
			equals(stem, name) ? KIN_NONE : kinship_of(stem, core, words);
		bool is_inner = kinship == KIN_PREFIXED || kinship == KIN_CONTAINS;

		if (kinship != KIN_NONE && (!is_inner || strlen(core) >= SHORTEST_INNER_CORE))
			vector_push(arena, found, (struct relative){symbol, stem, kinship});
	}
	vector_sort(found, compare_relatives);
}

bool hint_successors(struct resolver *resolver, struct image *image, const char *name,
		     struct error *error)
{
	struct arena *arena = &resolver->arena;
	relative_vector relatives = {0};
	string_vector names = {0};

	find_relatives(arena, image, name, &relatives);
	vector_for_each(relative, &relatives) {
		if (names.count <= NAMES_SHOWN && !string_vector_contains(&names, relative->name) &&
		    (!image->rules ||
		     refusal_check(image->rules, relative->symbol, 0) == REFUSAL_NONE))
			vector_push(arena, &names, relative->name);
	}
	if (!names.count)
		return false;
	const char *more = names.count > NAMES_SHOWN ? arena_printf(arena, "; -F '*%s*' lists more",
								    core_of(arena, name))
						     : "";

	names.count = SMALLER(names.count, NAMES_SHOWN);
	error_hint(error, "these may have replaced it: %s%s",
		   string_vector_join(arena, &names, ", ", NAMES_SHOWN), more);
	return true;
}
