#include "resolve/call_values.h"

#include <fnmatch.h>

#include "arch/architecture.h"
#include "arch/go_convention.h"
#include "base/errno_name.h"
#include "resolve/library_values.h"
#include "resolve/prototype.h"
#include "resolve/show.h"
#include "resolve/show_text.h"
#include "resolve/source.h"
#include "resolve/variables.h"

/* False if it cannot be shown. */
static bool add_shown(struct draft *draft, struct object object, const char *name)
{
	const size_t captures = draft->site.captures.count;
	struct plan_value shown = {.name = name};
	CLEANUP_ERROR struct error *error =
		show_value(&draft->scope, &draft->site, &(struct spec_value){0},
			   scope_referent(&draft->scope, &object), &shown);

	shown.doubt = scope_take_doubt(&draft->scope);
	if (error || shown.format.kind == FORMAT_UNAVAILABLE) {
		draft->site.captures.count = captures;
		return false;
	}
	vector_push(draft->scope.arena, &draft->site.values, shown);
	return true;
}

static void add_word(struct draft *draft, const struct expr *source, const char *name, bool is_time)
{
	struct arena *arena = draft->scope.arena;
	struct plan_site *site = &draft->site;

	vector_push(arena, &site->values,
		    (struct plan_value){.name = name,
					.is_time = is_time,
					.format = {.kind = is_time ? FORMAT_UNSIGNED : FORMAT_HEX,
						   .capture = (uint32_t)site->captures.count,
						   .bits = 64}});
	vector_push(arena, &site->captures,
		    (struct capture){.kind = CAPTURE_NUMBER, .source = source});
}

/* A result of no known type may be an error. */
static bool can_be_error(const struct object *result)
{
	const struct type *type = result->type ? type_strip(result->type) : NULL;

	return !type || ((type->kind == TYPE_POINTER || type->kind == TYPE_INTEGER ||
			  type->kind == TYPE_ENUM) &&
			 (type_size(type) == WORD_SIZE ||
			  (type_size(type) == sizeof(int) && type->is_signed)));
}

/* Whether the result's low `bits` are an error number. With `or_unknown`, also if there is none. */
static const struct expr *error_test(struct arena *arena, uint32_t bits, bool or_unknown)
{
	const struct expr *result =
		expr_bits(arena, expr_leaf(arena, EXPR_RETURN_VALUE, 0), 0, bits, true);
	const struct expr *shifted = expr_offset(arena, result, MAX_ERRNO);
	const struct expr *count = expr_constant(arena, MAX_ERRNO);

	if (!or_unknown)
		return expr_holds(arena, expr_binary(arena, EXPR_LESS, false, shifted, count));
	return expr_binary(
		arena, EXPR_EQUAL, false,
		expr_holds(arena, expr_binary(arena, EXPR_LESS_EQUAL, false, count, shifted)),
		expr_constant(arena, 0));
}

/* A clone returns what its function does, if anything. */
static struct error *type_clone_result(struct scope *scope, struct object *result, bool *has_result)
{
	const char *name = scope->site->symbol->name;
	const struct type *prototype = NULL;
	struct btf_info *btf;
	size_t count = 0;

	TRY(image_btf(scope->resolver, scope->site->image, &btf));
	if (btf)
		prototype = btf_info_function(
			btf, arena_strndup(scope->arena, name, symbol_stem_length(name)), &count);
	if (!prototype || count != 1 || !strchr(name, '.'))
		return NULL;
	result->type = type_strip(prototype)->target;
	*has_result = type_strip(result->type)->kind != TYPE_VOID && object_is_number(result);
	return NULL;
}

struct error *draft_add_call_values(struct draft *draft, enum call_role role)
{
	struct scope *scope = &draft->scope;
	const enum call_view view = scope->resolver->options.view;
	struct object result = {0};
	CLEANUP_ERROR struct error *no_result = scope_result(scope, &result);
	bool has_result = !no_result && view != CALLS_WITHIN;

	if (has_result && !result.type)
		TRY(type_clone_result(scope, &result, &has_result));
	/* Read as text, an error pointer would only be a fault. */
	if (has_result && object_type_kind(&result) == TYPE_POINTER &&
	    is_text_by_default(&result) &&
	    (view == CALLS_WHY || scope->site->image->kind != IMAGE_USER))
		result.type = type_pointer_to(scope->arena, &type_void);

	const bool can_fail =
		has_result && add_shown(draft, result, CALL_RESULT) && can_be_error(&result);

	scope_take_doubt(scope);
	scope->doubts = (struct doubts){0};
	add_word(draft, expr_leaf(scope->arena, EXPR_LATENCY, 0), CALL_LATENCY, true);
	draft->site.role = role;
	draft->site.is_shown = view == CALLS_WITHIN && scope->spec->values.count;
	if (view != CALLS_WHY || draft->site.filter)
		return NULL;
	draft->is_dropped = !can_fail;
	/* One test serves all callees, since the tracer looks at their results again. */
	draft->site.filter = error_test(
		scope->arena,
		role == ROLE_ROOT && result.type && type_size(result.type) == WORD_SIZE ? 64 : 32,
		role == ROLE_ROOT && scope->site->image->kind == IMAGE_USER);
	if (can_fail || role == ROLE_CALLEE || scope->spec->point.is_glob)
		return NULL;
	return error_hint(
		error_new("the result of %s cannot be an error number", scope->site->function),
		"say which calls fail, as in --why '%s%%return if CONDITION'",
		scope->site->function);
}

/* Before its declaration has run, a variable's place holds only what was left there. */
static bool is_in_view(const struct site *site, const struct named_object *named)
{
	return named->name && (named->kind == VARIABLE_PARAMETER ||
			       (named->kind == VARIABLE_LOCAL &&
				(!named->variable || named->variable->line != site->point.line)));
}

/* Destructors run on the line that closes a block. */
static bool may_be_destroyed(const struct named_object *named, const char *line)
{
	const struct type *type = named->object.type;

	return type && line && line[strspn(line, " \t")] == '}' &&
	       (type_strip(type)->is_passed_by_reference || library_type_of(type).is_owner);
}

static const char *text_of_line(struct scope *scope)
{
	const struct code_point *point = &scope->site->point;
	void **slot = table_slot_string(scope->arena, &scope->resolver->sources, point->file ?: "");

	if (!*slot) {
		*slot = arena_alloc(scope->arena, 1, sizeof(string_vector));
		source_read(scope->resolver, point, *slot);
	}

	const string_vector *lines = *slot;

	if (point->line - 1 >= lines->count)
		return NULL;

	const char *text = lines->items[point->line - 1];

	return !*text ? NULL : arena_strndup(scope->arena, text, strnlen(text, PLAN_MAX_LINE));
}

static struct error *list_branches(struct scope *scope, struct table *lines)
{
	const struct site *site = scope->site;
	CLEANUP_ARENA struct arena scratch = {0};
	decoded_instruction_vector instructions = {0};
	size_t size = 0;
	const uint8_t *code = binary_bytes_at(site->image->binary, site->symbol->address, &size);

	if (code)
		arch->code->decode(code, SMALLER(size, site->symbol->size), site->symbol->address,
				   &scratch, &instructions);
	vector_for_each(instruction, &instructions) {
		source_frame_vector frames = {0};

		if (instruction->flow == FLOW_BRANCH || instruction->is_conditional_move)
			TRY(debug_info_frames_at(site->image->debug, instruction->address, &scratch,
						 &frames));
		if (frames.count && frames.items->file)
			*table_slot_string(scope->arena, lines,
					   arena_printf(&scratch, "%s:%u", frames.items->file,
							frames.items->line)) = lines;
	}
	return NULL;
}

static struct error *line_has_branch(struct scope *scope, bool *has_branch)
{
	const struct site *site = scope->site;
	void **slot =
		table_slot(scope->arena, &scope->resolver->branches, &site->symbol, sizeof(void *));

	if (!*slot) {
		*slot = arena_alloc(scope->arena, 1, sizeof(struct table));
		TRY(list_branches(scope, *slot));
	}
	*has_branch =
		table_get_string(*slot, arena_printf(scope->arena, "%s:%u", site->point.file ?: "",
						     site->point.line));
	return NULL;
}

struct error *draft_add_step_values(struct draft *draft)
{
	struct scope *scope = &draft->scope;
	const struct expr *frame;
	uint64_t entry;

	TRY(scope_load_variables(scope));
	draft->site.text = text_of_line(scope);
	vector_for_each(named, &scope->variables) {
		if (!scope->site->point.may_be_skipped &&
		    !may_be_destroyed(named, draft->site.text) && is_in_view(scope->site, named) &&
		    draft->site.values.count + 1 < PLAN_MAX_VALUES)
			add_shown(draft, scope_take_variable(scope, named), named->name);
	}
	TRY(debug_info_frame(scope->site->image->debug, scope->site->point.address, &entry,
			     &frame));
	/* A goroutine's stack moves as it grows, so a frame goes by its distance from the top. */
	if (frame && scope->site->image->is_go)
		frame = expr_binary(scope->arena, EXPR_SUBTRACT, false, frame,
				    go_stack_top(scope->arena));
	add_word(draft, frame ?: expr_constant(scope->arena, 0), STEP_FRAME_NAME, false);
	if (scope->site->point.may_be_skipped)
		return NULL;
	if (!draft->site.text)
		return line_has_branch(scope, &draft->site.is_test);
	draft->site.is_test = fnmatch("*([ \t}])?(else )@(if|while|for|switch|match)[ (]*",
				      draft->site.text, FNM_EXTMATCH) == 0;
	return NULL;
}
