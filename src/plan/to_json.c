#include "plan/to_json.h"

#include <inttypes.h>

#include "arch/registers.h"

static json_t *expr_to_json(const struct expr *expr);

static json_t *number_to_json(uint64_t number)
{
	if ((int64_t)number >= -LARGEST_EXACT_NUMBER && (int64_t)number <= LARGEST_EXACT_NUMBER)
		return json_integer((json_int_t)number);
	return json_sprintf("0x%" PRIx64, number);
}

/* JSON has only Unicode, but a path or a filter's text may hold any byte. */
static json_t *text_to_json(const char *text)
{
	if (!text)
		return json_null();
	json_t *json = json_string(text);

	if (json)
		return json;
	json = json_array();
	for (; *text; text++)
		json_array_append_new(json, json_integer((uint8_t)*text));
	return json;
}

static const char *modifier_of(const struct operation *operation, const struct expr *node)
{
	if (node->is_signed && strchr(operation->modifiers, 's'))
		return ".signed";
	if (node->is_glob && strchr(operation->modifiers, 'g'))
		return ".glob";
	if (node->space != SPACE_BY_ADDRESS && strchr(operation->modifiers, 'k'))
		return node->space == SPACE_KERNEL ? ".kernel" : ".user";
	return "";
}

static json_t *capture_to_json(const struct capture *capture);

static json_t *part_to_json(char part, const struct expr *node)
{
	switch (part) {
	case 'n':
		return number_to_json(node->number);
	case 'z':
		return json_integer(node->size);
	case 'i':
		return json_integer(node->image);
	case 't':
		return text_to_json(node->name);
	case 'c':
		return expr_to_json(node->condition);
	case 'l':
		return expr_to_json(node->left);
	case 'r':
		return expr_to_json(node->right);
	case 'p':
		return capture_to_json(node->capture);
	}
	abort();
}

static json_t *operation_to_json(const struct operation *operation, const struct expr *node)
{
	json_t *json = json_array();

	json_array_append_new(json,
			      json_sprintf("%s%s", operation->name, modifier_of(operation, node)));
	for (const char *part = operation->parts; *part; part++)
		json_array_append_new(json, part_to_json(*part, node));
	while (json_is_null(json_array_get(json, json_array_size(json) - 1)))
		json_array_remove(json, json_array_size(json) - 1);
	return json;
}

static json_t *expr_to_json(const struct expr *expr)
{
	if (!expr)
		return json_null();
	if (expr->kind == EXPR_CONSTANT)
		return number_to_json(expr->number);
	if (expr->kind == EXPR_REGISTER)
		return json_sprintf("%%%s", register_name(expr->number));
	return operation_to_json(&expr_operations[expr->kind], expr);
}

static json_t *capture_to_json(const struct capture *capture)
{
	if (!capture)
		return json_null();
	const struct expr parts = {
		.space = capture->space,
		.size = capture->size,
		.left = capture->source,
		.right = capture->length,
	};

	return operation_to_json(&capture_operations[capture->kind], &parts);
}

static json_t *layout_to_json(const struct kernel_layout *layout)
{
	json_t *json = json_object();

	if (layout->build_id)
		json_object_set_new(json, "build_id", json_string(layout->build_id));
	for (size_t i = 0; i < LAYOUT_FIELDS; i++)
		if (layout->known[i])
			json_object_set_new(json, layout_rows[i].key,
					    json_integer(layout->offsets[i]));
	return json;
}

static bool is_zero(const struct json_shape *shape, const char *place)
{
	if (shape->kind == SHAPE_RETURN_FLAG)
		return *(const enum site_kind *)place != SITE_RETURN;
	if (shape->kind == SHAPE_ENTRY_FLAG)
		return *(const enum site_kind *)place != SITE_ENTRY &&
		       *(const enum site_kind *)place != SITE_RETURN;
	if (shape->kind == SHAPE_TRACEPOINT_FLAG)
		return *(const enum site_kind *)place != SITE_TRACEPOINT;
	if (shape->kind == SHAPE_LIST) {
		any_vector vector;

		memcpy(&vector, place, sizeof(vector));
		return !vector.count;
	}
	for (size_t i = 0; i < shape->size; i++)
		if (place[i])
			return false;
	return true;
}

static json_t *to_json(const struct json_shape *shape, const void *place);

static json_t *record_to_json(const struct json_shape *shape, const char *record)
{
	json_t *json = json_object();

	for (const struct json_member *member = shape->members; member->key; member++)
		if (member->is_required || !is_zero(member->shape, record + member->offset))
			json_object_set_new(json, member->key,
					    to_json(member->shape, record + member->offset));
	return json;
}

static json_t *list_to_json(const struct json_shape *item, const void *place)
{
	json_t *json = json_array();
	any_vector vector;

	memcpy(&vector, place, sizeof(vector));
	for (size_t i = 0; i < vector.count; i++)
		json_array_append_new(json, to_json(item, vector.items + i * item->size));
	return json;
}

static json_t *to_json(const struct json_shape *shape, const void *place)
{
	switch (shape->kind) {
	case SHAPE_TEXT:
		return text_to_json(*(const char *const *)place);
	case SHAPE_FLAG:
		return json_boolean(*(const bool *)place);
	case SHAPE_RETURN_FLAG:
	case SHAPE_ENTRY_FLAG:
	case SHAPE_TRACEPOINT_FLAG:
		return json_boolean(!is_zero(shape, place));
	case SHAPE_U32:
		return json_integer(*(const uint32_t *)place);
	case SHAPE_U64:
		return number_to_json(*(const uint64_t *)place);
	case SHAPE_CHOICE:
		return json_string(shape->choices[*(const unsigned *)place]);
	case SHAPE_EXPR:
		return expr_to_json(*(const struct expr *const *)place);
	case SHAPE_CAPTURE:
		return capture_to_json(place);
	case SHAPE_LAYOUT:
		return layout_to_json(place);
	case SHAPE_RECORD:
		return record_to_json(shape, place);
	case SHAPE_LIST:
		return list_to_json(shape->item, place);
	}
	abort();
}

json_t *plan_to_json(const struct plan *plan)
{
	return to_json(&plan_shape, plan);
}
