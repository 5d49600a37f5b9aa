#include "resolve/start_values.h"

#include <assert.h>

#include "base/suggest.h"
#include "expr/properties.h"
#include "type/builtin.h"

enum {
	NAMES_SHOWN = 24
};

struct kept_value {
	struct plan_value shown; /* whose formats count their captures from `first` */
	const struct type *type; /* or NULL */
	uint32_t first;          /* among all that the starts keep */
	VECTOR(bool) is_number;  /* for each of those */
};

typedef VECTOR(uint32_t) capture_list;

bool pair_has_value(const struct pair *pair, const char *name)
{
	vector_for_each(drafts, &pair->starts) {
		vector_for_each(draft, *drafts) {
			if (site_value(&draft->site, name))
				return true;
		}
	}
	return false;
}

const struct type *start_value_type(const struct pair *pair, const char *name)
{
	vector_for_each(kept, &pair->values) {
		if (equals((*kept)->shown.name, name))
			return (*kept)->type;
	}
	return NULL;
}

/* A copy of the format that reads the captures in the order in which it adds them to `captures`. */
static struct plan_format renumber(struct arena *arena, struct plan_format format, uint32_t first,
				   capture_list *captures)
{
	const struct plan_format original = format;
	uint32_t index = 0;

	if (format_reads_capture(&format) || format.bits) {
		while (index < captures->count && captures->items[index] != format.capture)
			index++;
		if (index == captures->count)
			vector_push(arena, captures, format.capture);
		format.capture = first + index;
	}
	memset(&format.children, 0, sizeof(format.children));
	vector_for_each(child, &original.children)
		vector_push(arena, &format.children, renumber(arena, *child, first, captures));
	return format;
}

static bool is_same_format(const struct plan_format *a, const struct plan_format *b)
{
	bool is_same = a->kind == b->kind && a->bits == b->bits && a->first_bit == b->first_bit &&
		       a->capture == b->capture && a->children.count == b->children.count &&
		       same_text(a->text, b->text);

	for (size_t i = 0; is_same && i < a->children.count; i++)
		is_same = is_same_format(&a->children.items[i], &b->children.items[i]);
	return is_same;
}

/* A start has the words of its task, such as $start.comm, though its spec does not name them. */
static bool capture_task_word(struct arena *arena, const char *name, struct capture *capture,
			      struct plan_value *value)
{
	*value = (struct plan_value){.type_name = "string", .format.kind = FORMAT_STRING};
	*capture = (struct capture){.kind = equals(name, "comm") ? CAPTURE_COMM : CAPTURE_CGROUP};
	if (equals(name, "comm") || equals(name, "cgroup"))
		return true;
	*value = (struct plan_value){.type_name = "u64",
				     .format = {.kind = FORMAT_UNSIGNED, .bits = 64}};
	*capture = (struct capture){.source = equals(name, "cpu") ? expr_leaf(arena, EXPR_CPU, 0)
								  : NULL};
	for (size_t field = 0; field <= TASK_NOW; field++) {
		if (equals(name, task_field_names[field]))
			capture->source = expr_leaf(arena, EXPR_TASK, field);
	}
	return capture->source;
}

/* Has one site keep the value, if it has it in the form that the first such site does. */
static void keep_at(struct scope *scope, struct draft *start, const char *name, bool is_task_word,
		    struct kept_value *kept)
{
	struct arena *arena = scope->arena;
	struct plan_site *site = &start->site;
	const struct plan_value *own = site_value(site, name);
	struct plan_value value =
		own ? *own : (struct plan_value){.format.kind = FORMAT_UNAVAILABLE};
	capture_list captures = {0};
	struct capture word;

	if (is_task_word && capture_task_word(arena, name, &word, &value)) {
		value.format.capture = (uint32_t)site->captures.count;
		vector_push(arena, &site->captures, word);
	}
	if (value.format.kind == FORMAT_UNAVAILABLE)
		return;
	value.format = renumber(arena, value.format, 0, &captures);
	if (kept->shown.format.kind == FORMAT_UNAVAILABLE) {
		kept->shown = value;
		kept->type = table_get_string(&start->types, name);
		vector_for_each(index, &captures)
			vector_push(arena, &kept->is_number,
				    site->captures.items[*index].kind == CAPTURE_NUMBER);
	}

	bool is_alike = is_same_format(&value.format, &kept->shown.format) &&
			same_text(value.type_name, kept->shown.type_name);

	for (size_t i = 0; is_alike && i < captures.count; i++)
		is_alike = kept->is_number.items[i] ==
			   (site->captures.items[captures.items[i]].kind == CAPTURE_NUMBER);
	if (!is_alike) {
		resolver_warn(scope->resolver,
			      "$start.%s is unavailable after %s, where it has another type", name,
			      start->scope.site->function);
		return;
	}
	kept->shown.doubt = kept->shown.doubt ?: value.doubt;
	while (site->kept.count < kept->first)
		vector_push(arena, &site->kept, 0);
	vector_for_each(index, &captures)
		vector_push(arena, &site->kept, *index + 1);
}

static struct error *no_such_value(struct scope *scope, const char *name)
{
	struct error *error = error_new("the start %s has no value '%s'", scope->after->name, name);
	string_vector names = {0};

	vector_for_each(drafts, &scope->after->starts)
		vector_for_each(draft, *drafts)
			vector_for_each(value, &draft->site.values)
				vector_push(scope->arena, &names, value->name);
	string_vector_sort_unique(&names);

	const char *near = suggest_among(name, &names);

	if (near)
		return error_hint(error, "did you mean '$start.%s'?", near);
	return error_hint(error,
			  "name it in the start's spec; that has %s%sits task's comm, pid and tid",
			  string_vector_join(scope->arena, &names, ", ", NAMES_SHOWN),
			  names.count ? ", and " : "");
}

static struct error *keep_value(struct scope *scope, const char *name,
				const struct kept_value **out)
{
	struct pair *pair = scope->after;

	if (!pair)
		return error_hint(error_new("$start exists only at the end of a pair"),
				  "add after(EVENT, KEY) to this spec, and key(KEY) to EVENT's");
	vector_for_each(known, &pair->values) {
		*out = *known;
		if (equals((*known)->shown.name, name))
			return NULL;
	}

	const bool is_task_word = !pair_has_value(pair, name);
	struct kept_value *kept =
		arena_new(scope->arena, struct kept_value, .shown.format.kind = FORMAT_UNAVAILABLE,
			  .first = pair->kept_count);

	if (is_task_word &&
	    !capture_task_word(scope->arena, name, &(struct capture){0}, &(struct plan_value){0}))
		return no_such_value(scope, name);
	vector_for_each(drafts, &pair->starts)
		vector_for_each(draft, *drafts)
			keep_at(scope, draft, name, is_task_word, kept);
	kept->shown.name = name;
	pair->kept_count += (uint32_t)kept->is_number.count;
	if (pair->kept_count > PLAN_MAX_KEPT)
		return error_new(
			"the ends of a pair may read at most %d strings and numbers of its "
			"start",
			PLAN_MAX_KEPT);
	*out = *vector_push(scope->arena, &pair->values, kept);
	return NULL;
}

static struct capture kept_capture(struct arena *arena, const struct kept_value *kept,
				   uint32_t index)
{
	return (struct capture){.kind = kept->is_number.items[index] ? CAPTURE_NUMBER
								     : CAPTURE_KEPT,
				.source = expr_leaf(arena, EXPR_KEPT, kept->first + index)};
}

static struct object number_object(struct arena *arena, const struct kept_value *kept)
{
	const struct plan_format *format = &kept->shown.format;
	const bool is_signed = format_is_signed(format);
	const struct expr *number = expr_bits(arena, kept_capture(arena, kept, 0).source,
					      format->first_bit, format->bits, is_signed);
	const bool is_swapped = format->kind == FORMAT_BIG_ENDIAN || format->kind == FORMAT_IPV4;
	const struct type *type = kept->type;

	if (is_swapped ||
	    (type ? 8 * type_size(type) != format->bits : kept->shown.type_name != NULL))
		type = type_integer(format->bits > 32 ? 64 : 32, is_signed);

	struct object object = object_value(
		is_swapped ? expr_swap(arena, number, format->bits / 8) : number, type);

	object.is_time = kept->shown.is_time;
	object.is_swapped = is_swapped;
	return object;
}

struct error *scope_start_value(struct scope *scope, const char *name, struct object *out)
{
	const struct kept_value *kept = NULL;

	TRY(keep_value(scope, name, &kept));
	assert(kept);

	const struct plan_format *format = &kept->shown.format;

	if (kept->shown.doubt)
		scope_doubt(scope, DOUBT_AT_START, "%s", kept->shown.doubt);
	if (format->kind == FORMAT_LITERAL)
		*out = (struct object){.kind = OBJECT_TEXT, .text = format->text};
	else if ((format->kind == FORMAT_STRING || format->kind == FORMAT_ENDPOINTS) &&
		 !format->bits)
		*out = (struct object){.kind = OBJECT_KEPT_TEXT,
				       .location.expr = kept_capture(scope->arena, kept, 0).source};
	else if (kept->is_number.count == 1 && kept->is_number.items[0] && !format->children.count)
		*out = number_object(scope->arena, kept);
	else
		return error_hint(error_new("$start.%s can only be shown whole", name),
				  "an expression takes integers and text: keep a member or an "
				  "element by itself, or a pointer");
	return NULL;
}

struct error *draft_show_start_value(struct draft *draft, const char *name, struct plan_value *out)
{
	struct arena *arena = draft->scope.arena;
	const struct kept_value *kept = NULL;
	capture_list indexes = {0};

	TRY(keep_value(&draft->scope, name, &kept));
	assert(kept);
	*out = kept->shown;
	out->label = NULL;
	out->result = RESULT_NONE;
	out->format = renumber(arena, out->format, (uint32_t)draft->site.captures.count, &indexes);
	vector_for_each(index, &indexes)
		vector_push(arena, &draft->site.captures, kept_capture(arena, kept, *index));
	return NULL;
}
