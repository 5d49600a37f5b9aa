#include "resolve/check.h"

#include <inttypes.h>

#include "arch/registers.h"
#include "dwarf/unwind.h"
#include "resolve/anchor.h"
#include "resolve/inlined_returns.h"
#include "resolve/module_copies.h"
#include "resolve/patched_sites.h"
#include "resolve/symbol_names.h"

static const char replaced_by_patch[] = "replaced by a live patch";

/* Code with no symbol is named as a uprobe_events line would name it. */
static const char *place_name(struct arena *arena, const struct site *site, uint64_t offset)
{
	uint64_t in_file;

	if (site->is_unnamed && site->image->kind == IMAGE_USER &&
	    binary_file_offset(site->image->binary, site->symbol->address + offset, &in_file))
		return arena_printf(arena, "%s:0x%" PRIx64, site->image->name, in_file);
	return arena_printf(arena, "%s+%" PRIu64, symbol_display_name(arena, site->symbol), offset);
}

/* The offset to decode from. The start of a stripped section is far off, past unknown code. */
static uint64_t known_boundary(const struct site *site)
{
	uint64_t start = site->symbol->address;

	if (!site->is_unnamed || site->image->kind != IMAGE_USER)
		return 0;
	uint64_t known = unwind_instruction_before(site->image->binary, start + site->offset);

	return known > start ? known - start : 0;
}

static struct error *check_boundary(struct resolver *resolver, const struct site *site)
{
	struct arena *arena = &resolver->arena;
	struct binary *binary = site->image->binary;
	size_t size = 0;

	if (site->is_trusted || !binary)
		return NULL;
	const char *name = place_name(arena, site, site->offset);
	uint64_t from = known_boundary(site);
	const uint8_t *code = binary_bytes_at(binary, site->symbol->address + from, &size);

	/* The kernel checks its own code, but not a program's. */
	if (!code)
		return site->image->kind != IMAGE_USER
			       ? NULL
			       : error_new("%s does not hold the code of %s", binary->path, name);
	struct boundary boundary = arch->code->boundary(code, size, site->offset - from);

	if (boundary.verdict == BOUNDARY_NO)
		return error_hint(error_new("%s is not on an instruction boundary", name),
				  "the nearest are %s and %s",
				  place_name(arena, site, from + boundary.before),
				  place_name(arena, site, from + boundary.after));
	if (boundary.verdict == BOUNDARY_UNKNOWN && site->image->kind == IMAGE_USER)
		return error_hint(error_new("cannot tell whether %s is on an instruction boundary: "
					    "the instruction at %s is unknown",
					    name, place_name(arena, site, from + boundary.before)),
				  "probe the entry, a source line, or an offset up to that one");
	return NULL;
}

/* A call is known by the stack pointer at its entry, which must point at the return address. */
static struct error *check_return(struct resolver *resolver, struct site *site, const char **cause)
{
	struct image *image = site->image;
	uint64_t address = site->symbol->address + site->offset;
	size_t size = 0;

	const uint8_t *code =
		image->binary ? binary_bytes_at(image->binary, site->symbol->address, &size) : NULL;

	if (code && !site->is_unnamed && site->offset == arch->code->landing_pad(code, size))
		site->offset = 0;
	bool is_called = site_is_entry(site);

	if (is_called && image->kind == IMAGE_USER)
		is_called = unwind_return_address_on_top(image->binary, address, !site->is_unnamed);
	if (is_called)
		return NULL;
	*cause = "not an entry";
	if (site->is_unnamed && image->kind == IMAGE_USER)
		return error_hint(error_new("a return probe must be at the entry of a function, "
					    "and neither a symbol nor .eh_frame shows one at %s",
					    place_name(&resolver->arena, site, site->offset)),
				  "probe the function's first byte, or a build with symbols");
	return error_hint(error_new("a return probe must be at the entry of a function that is "
				    "called, and %s is not",
				    site_describe(&resolver->arena, site)),
			  "drop the offset or %%return");
}

static enum refusal refusal_at(const struct site *site, uint64_t offset)
{
	return refusal_check(site->image->rules, site->symbol, offset);
}

static enum uprobe_fit uprobe_fit_at(const struct site *site, uint64_t offset)
{
	size_t size;
	const uint8_t *code =
		binary_bytes_at(site->image->binary, site->symbol->address + offset, &size);

	return code ? arch->code->uprobe_fit(code, size) : UPROBE_FITS;
}

static struct site site_on_detour(const struct site *site, const struct detour *detour,
				  uint64_t address)
{
	struct site moved = *site;

	moved.point = code_point_take_detour(&site->point, detour, address);
	/* A jump label's target may be in the function's cold part. */
	if (address - site->symbol->address >= site->symbol->size)
		moved.symbol = symbol_table_at(site->image->symbols, address);
	moved.offset = moved.symbol ? address - moved.symbol->address : 0;
	return moved;
}

static bool is_taken(const struct site *site)
{
	if (!site->symbol || site_is_entry(site))
		return false;
	return site->image->kind == IMAGE_USER ? uprobe_fit_at(site, site->offset) == UPROBE_FITS
					       : refusal_at(site, site->offset) == REFUSAL_NONE;
}

/*
 * Moves to an instruction that gives the same events, if the kernel takes one. Where that needs
 * two, `twin` becomes the other.
 */
static bool take_detour(struct resolver *resolver, struct site *site, struct site *twin,
			const char *cause)
{
	vector_for_each(detour, &site->point.detours) {
		struct site moved = site_on_detour(site, detour, detour->address), other = {0};

		if (detour->other)
			other = site_on_detour(site, detour, detour->other);
		if (!is_taken(&moved) || (detour->other && !is_taken(&other)))
			continue;
		resolver_note(resolver,
			      "%s cannot be probed (%s); using +0x%" PRIx64
			      ", in the same line%s%s",
			      site_describe(&resolver->arena, site), cause, moved.offset,
			      other.symbol ? ", and for its jump " : "",
			      other.symbol ? site_describe(&resolver->arena, &other) : "");
		*site = moved;
		*twin = other;
		return true;
	}
	return false;
}

/* Whether another instruction of the same function may take the probe. */
static bool refuses_one_instruction(enum refusal refusal)
{
	switch (refusal) {
	case REFUSAL_BOUNDARY:
	case REFUSAL_JUMP_LABEL:
	case REFUSAL_STATIC_CALL:
	case REFUSAL_FTRACE_CALL:
	case REFUSAL_FIXUP:
	case REFUSAL_BUG:
	case REFUSAL_INSTRUCTION:
	case REFUSAL_ATOMIC:
		return true;
	case REFUSAL_NONE:
	case REFUSAL_OUT_OF_TEXT:
	case REFUSAL_INIT_TEXT:
	case REFUSAL_BLACKLISTED:
	case REFUSAL_NOTRACE:
	case REFUSAL_KINDS:
		break;
	}
	return false;
}

static struct error *check_kernel_rules(struct resolver *resolver, struct site *site,
					struct site *twin, const char **cause)
{
	enum refusal refusal = site->is_unnamed ? REFUSAL_NONE : refusal_at(site, site->offset);

	if (refusal == REFUSAL_NONE || (refuses_one_instruction(refusal) && site->is_trusted &&
					take_detour(resolver, site, twin, refusal_name(refusal))))
		return NULL;
	*cause = refusal_name(refusal);
	struct error *error =
		error_new("cannot probe %s: %s", site_describe(&resolver->arena, site),
			  refusal_explain(refusal));

	if (refuses_one_instruction(refusal))
		return error_hint(error, "probe the function's entry, or another offset or line");
	if (refusal == REFUSAL_BLACKLISTED || refusal == REFUSAL_NOTRACE)
		return error_hint(error, "probe a function that calls it, or one that it calls");
	return error_hint(error, "-F lists the functions that can be probed");
}

static struct error *check_user_rules(struct resolver *resolver, struct site *site,
				      struct site *twin, const char **cause)
{
	const char *name = site_describe(&resolver->arena, site);
	enum uprobe_fit fit = uprobe_fit_at(site, site->offset);

	*cause = "an instruction that uprobes cannot run";
	if (fit == UPROBE_FITS || (site->is_trusted && take_detour(resolver, site, twin, *cause)))
		return NULL;
	return error_hint(
		error_new("cannot probe %s: %s", name,
			  fit == UPROBE_MISRUN
				  ? "the kernel would run the instruction there wrongly, "
				    "and corrupt the program"
				  : "uprobes do not support the instruction there"),
		"probe a later instruction by its offset, reading registers such as %%%s; "
		"or probe a caller",
		register_name(argument_register(0)));
}

/* `twin` is zeroed, and gets a symbol if the site becomes two. */
static struct error *check_and_move(struct resolver *resolver, struct site *site, struct site *twin,
				    const char **cause)
{
	if (site->is_tracepoint)
		return NULL;
	if (site->is_return && !site_is_inlined(site))
		TRY(check_return(resolver, site, cause));
	*cause = replaced_by_patch;
	TRY(check_not_replaced(resolver, site));
	*cause = refusal_name(REFUSAL_BOUNDARY);
	TRY(check_boundary(resolver, site));
	if (site->image->kind == IMAGE_USER)
		TRY(check_user_rules(resolver, site, twin, cause));
	else
		TRY(check_kernel_rules(resolver, site, twin, cause));
	*cause =
		site->image->hides_addresses ? "a repeated name, under kptr_restrict" : "no anchor";
	if (twin->symbol)
		TRY(anchor_place(resolver, twin->image, twin->symbol, twin->offset, &twin->place));
	TRY(anchor_place(resolver, site->image, site->symbol, site->offset, &site->place));
	if (!site->is_return || !site_is_inlined(site))
		return NULL;
	*cause = "an inlined copy whose exits cannot be probed";
	if (twin->symbol)
		TRY(inlined_return_locate(resolver, twin));
	return inlined_return_locate(resolver, site);
}

struct error *check_site(struct resolver *resolver, struct site *site, const char **cause)
{
	return check_and_move(resolver, site, &(struct site){0}, cause);
}

static struct error *nothing_left(struct finder *finder)
{
	struct error *error = error_new("nothing that it names can be probed");

	if (finder->has_excluded)
		error_hint(error, "--exclude has left out some");
	vector_for_each(skipped, &finder->skipped)
		error_hint(error, "%s: %s", skipped->cause,
			   string_vector_join(&finder->resolver->arena, &skipped->names, ", ", 4));
	return error;
}

struct error *check_sites(struct finder *finder)
{
	struct resolver *resolver = finder->resolver;
	const bool is_listed = finder->request && finder->request->callees;
	bool is_glob = finder->spec->point.is_glob;
	CLEANUP_ERROR struct error *first = NULL;
	site_vector usable = {0};

	if (finder->spec->point.kind != POINT_TRACEPOINT) {
		TRY(choose_patched_sites(finder));
		join_module_copies(finder);
	}
	usable.capacity = finder->sites.count;
	usable.items = arena_alloc_unset(&resolver->arena, usable.capacity, sizeof(*usable.items));
	vector_for_each(site, &finder->sites) {
		struct site twin = {0};
		const char *cause = "unsafe to probe";
		bool is_unsafe = is_glob && site->image->kind != IMAGE_USER &&
				 !site->is_tracepoint &&
				 refusal_is_unsafe_in_glob(site->symbol->name);
		struct error *error =
			is_unsafe ? NULL : check_and_move(resolver, site, &twin, &cause);

		if (!error && !is_unsafe) {
			vector_push(&resolver->arena, &usable, *site);
			if (twin.symbol)
				vector_push(&resolver->arena, &usable, twin);
			continue;
		}
		/* Other copies of the line are no stand-in for the function's own. */
		if (cause == replaced_by_patch && !is_glob && !site_is_inlined(site))
			return error;
		finder_skip(finder, cause, site_describe(&resolver->arena, site));
		if (first)
			error_destroy(error);
		else
			first = error;
	}
	size_t kept = usable.count;

	finder->sites = usable;
	/* What a list of callees lacks is marked in the calls that are shown. */
	if (is_listed || (!kept && finder->has_excluded && finder_role(finder) == ROLE_CALLEE)) {
		finder->skipped.count = 0;
		return NULL;
	}
	if (kept > resolver->options.max_probes)
		return error_hint(error_new("that is %zu sites, more than the limit of %" PRIu32,
					    kept, resolver->options.max_probes),
				  "narrow it down, or allow them with --max-probes %zu", kept);
	if (kept)
		return NULL;
	if (is_glob || !first)
		return nothing_left(finder);
	struct error *error = first;

	first = NULL;
	return error;
}
