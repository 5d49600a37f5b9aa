/*
 * A probe on a user function stays at its first instruction, where the calling convention says
 * where the parameters are. It moves past the prologue only if that shows more: floats that
 * unoptimized code has stored by then, and the parameters of a language with no fixed convention.
 * In Go it moves if the first instruction runs again whenever the stack has to grow.
 */
#include "resolve/prologue.h"

#include "arch/architecture.h"
#include "resolve/prototype.h"

enum {
	READS_VARIABLE = 1,
	READS_REGISTER = 2, /* which the prologue would change */
};

static int fetch_reads(const struct fetch *fetch)
{
	if (!fetch)
		return 0;
	if (fetch->kind == FETCH_REGISTER || fetch->kind == FETCH_STACK_POINTER ||
	    fetch->kind == FETCH_STACK_WORD)
		return READS_REGISTER;
	return (fetch->kind == FETCH_VARIABLE ? READS_VARIABLE : 0) | fetch_reads(fetch->operand) |
	       fetch_reads(fetch->right) | fetch_reads(fetch->otherwise) |
	       fetch_reads(fetch->show.length) | fetch_reads(fetch->show.computed_count);
}

static int value_reads(const struct spec_value *value)
{
	return value->kind == VALUE_FETCH
		       ? fetch_reads(&(struct fetch){
				 .kind = FETCH_TYPED, .operand = value->fetch, .show = value->show})
		       : READS_VARIABLE;
}

static bool is_whole(const struct location *location, const struct type *type)
{
	uint64_t bits = 0;

	vector_for_each(piece, &location->pieces)
		bits += piece->bits;
	return location->kind == LOCATION_PIECES ? bits == type_size(type) * 8
						 : location->kind != LOCATION_NONE;
}

static struct error *convention_suffices(const struct site *site, bool *suffices)
{
	CLEANUP_ARENA struct arena scratch = {0};
	const member_vector *parameters;
	const struct type *prototype;
	struct call_layout layout;

	*suffices = site->point.instance->follows_convention;
	if (!*suffices)
		return NULL;
	TRY(debug_info_prototype(site->image->debug, site->point.instance, &prototype));
	TRY(type_members(prototype, &parameters));
	TRY(site_lay_out_call(site, prototype, &scratch, &layout));
	for (size_t i = 0; i < parameters->count; i++)
		*suffices &= layout.parameters &&
			     is_whole(&layout.parameters[i], parameters->items[i].type);
	return NULL;
}

static struct error *count_located(const struct site *site, const struct code_point *point,
				   size_t *count)
{
	CLEANUP_ARENA struct arena scratch = {0};
	variable_vector variables = {0};

	*count = 0;
	TRY(debug_info_variables(site->image->debug, point, &scratch, &variables));
	vector_for_each(variable, &variables)
		*count += variable->kind == VARIABLE_PARAMETER &&
			  variable->location.kind != LOCATION_NONE;
	return NULL;
}

/* rustc does not say that it has optimized, and then names spill slots before they are filled. */
static struct error *shows_more(const struct site *site, const struct code_point *past, bool *out)
{
	size_t here, there;

	TRY(count_located(site, &site->point, &here));
	TRY(count_located(site, past, &there));
	*out = there > here;
	return NULL;
}

/* In a Go prologue, that is the test of the stack's size. */
static bool has_branch_before(const struct site *site, uint64_t address)
{
	CLEANUP_ARENA struct arena scratch = {0};
	decoded_instruction_vector instructions = {0};
	size_t size = 0;
	const uint8_t *code = binary_bytes_at(site->image->binary, site->point.address, &size);

	if (code)
		arch->code->decode(code, SMALLER(size, address - site->point.address),
				   site->point.address, &scratch, &instructions);
	vector_for_each(instruction, &instructions) {
		if (instruction->flow == FLOW_BRANCH)
			return true;
	}
	return !code;
}

struct error *skip_prologues(struct finder *finder)
{
	const struct spec *spec = finder->spec;
	int reads = fetch_reads(spec->filter) | (finder->resolver->keys.count ? READS_VARIABLE : 0);

	vector_for_each(value, &spec->values)
		reads |= value_reads(value);
	if (spec->point.kind != POINT_FUNCTION || spec->point.is_return || spec->point.has_offset ||
	    reads & READS_REGISTER)
		return NULL;
	vector_for_each(site, &finder->sites) {
		bool stays = !site->image->is_go;

		if (site->image->kind != IMAGE_USER || !site->point.instance ||
		    !site_is_entry(site) || site_is_inlined(site))
			continue;
		if (stays && reads & READS_VARIABLE)
			TRY(convention_suffices(site, &stays));
		if (stays)
			continue;

		struct code_point past = site->point;

		TRY(debug_info_skip_prologue(site->image->debug, &past));
		if (site->image->is_go && !has_branch_before(site, past.address))
			past.address = site->point.address;

		bool moves = true;

		if (site->point.instance->is_rust)
			TRY(shows_more(site, &past, &moves));
		if (!moves)
			continue;
		site->point = past;
		site->offset = site->point.address - site->symbol->address;
	}
	return NULL;
}
