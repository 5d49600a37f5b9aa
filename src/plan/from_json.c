#include "plan/from_json.h"

#include "arch/registers.h"

enum {
	/* Each level of an expression or a format takes at most two levels of JSON. */
	MAX_NESTING = 2 * EXPR_MAX_DEPTH + 8
};

struct json_reader {
	struct arena *arena;
	uint32_t depth;
};

static struct error *read_any(struct json_reader reader, const struct json_shape *shape,
			      json_t *json, void *place);
static struct error *read_expr(struct json_reader reader, json_t *json, const struct expr **out);
static struct error *read_capture(struct json_reader reader, json_t *json, struct capture *capture);

static struct error *read_u64(const json_t *json, uint64_t *number)
{
	const char *text = json_string_value(json);

	if (json_is_integer(json)) {
		*number = (uint64_t)json_integer_value(json);
		return NULL;
	}
	size_t digits = text && starts_with(text, "0x") ? strspn(text + 2, "0123456789abcdef") : 0;

	if (!digits || digits > 16 || text[2 + digits])
		return error_new("expected a whole number");
	*number = strtoull(text, NULL, 16);
	return NULL;
}

static struct error *read_u32(const json_t *json, uint32_t *number)
{
	json_int_t value = json_integer_value(json);

	if (!json_is_integer(json) || value < 0 || value > UINT32_MAX)
		return error_new("expected a number from 0 to %u", UINT32_MAX);
	*number = (uint32_t)value;
	return NULL;
}

static struct error *read_text(struct json_reader reader, const json_t *json, const char **out)
{
	if (json_is_string(json)) {
		*out = arena_strdup(reader.arena, json_string_value(json));
		return NULL;
	}
	if (!json_is_array(json))
		return error_new("expected text");
	uint8_t *bytes = arena_alloc(reader.arena, json_array_size(json) + 1, 1);

	for (size_t i = 0; i < json_array_size(json); i++) {
		json_int_t byte = json_integer_value(json_array_get(json, i));

		if (byte < 1 || byte > UINT8_MAX)
			return error_new("expected text, or its bytes from 1 to 255");
		bytes[i] = (uint8_t)byte;
	}
	*out = (const char *)bytes;
	return NULL;
}

static struct error *read_choice(const char *const *choices, const json_t *json, unsigned *choice)
{
	const char *name = json_is_string(json) ? json_string_value(json) : "";

	for (*choice = 0; choices[*choice]; ++*choice)
		if (equals(choices[*choice], name))
			return NULL;
	return error_new("unknown kind '%.40s'", name);
}

static bool apply_modifier(const struct operation *operation, const char *modifier,
			   struct expr *node)
{
	node->is_signed = equals(modifier, ".signed");
	node->is_glob = equals(modifier, ".glob");
	if (equals(modifier, ".kernel") || equals(modifier, ".user"))
		node->space = modifier[1] == 'k' ? SPACE_KERNEL : SPACE_USER;
	if (!node->is_signed && !node->is_glob && node->space == SPACE_BY_ADDRESS)
		return !*modifier;
	return strchr(operation->modifiers, modifier[1]);
}

/* `json` is NULL for a part that was left out. Whether an operand may be is for validation. */
static struct error *read_part(struct json_reader reader, char part, json_t *json,
			       struct expr *node)
{
	struct capture *capture;

	switch (part) {
	case 'n':
		return read_u64(json, &node->number);
	case 'z':
		return read_u32(json, &node->size);
	case 'i':
		return read_u32(json, &node->image);
	case 't':
		return json ? read_text(reader, json, &node->name) : NULL;
	case 'c':
		return json ? read_expr(reader, json, &node->condition) : NULL;
	case 'l':
		return json ? read_expr(reader, json, &node->left) : NULL;
	case 'r':
		return json ? read_expr(reader, json, &node->right) : NULL;
	case 'p':
		node->capture = capture = arena_alloc(reader.arena, 1, sizeof(*capture));
		return read_capture(reader, json, capture);
	}
	abort();
}

static struct error *read_operation(struct json_reader reader, const struct operation *operations,
				    const json_t *json, unsigned *kind, struct expr *node)
{
	const char *name = json_string_value(json_array_get(json, 0));
	const struct operation *operation = operations;

	if (++reader.depth > MAX_NESTING)
		return error_new("an expression is deeper than the limit of %d", EXPR_MAX_DEPTH);
	if (!name)
		return error_new("expected an array that starts with a name");
	while (operation->name &&
	       !(starts_with(name, operation->name) &&
		 apply_modifier(operation, name + strlen(operation->name), node)))
		operation++;
	if (!operation->name)
		return error_new("unknown operation '%.40s'", name);
	if (json_array_size(json) > 1 + strlen(operation->parts))
		return error_new("'%s' has too many parts", name);
	for (size_t i = 0; operation->parts[i]; i++)
		TRY(read_part(reader, operation->parts[i], json_array_get(json, i + 1), node));
	*kind = (unsigned)(operation - operations);
	return NULL;
}

static struct error *read_expr(struct json_reader reader, json_t *json, const struct expr **out)
{
	struct expr *node = arena_alloc(reader.arena, 1, sizeof(*node));
	const char *text = json_string_value(json);
	uint32_t number = 0, bits;

	*out = node;
	if (json_is_array(json)) {
		TRY(read_operation(reader, expr_operations, json, &number, node));
		node->kind = (enum expr_kind)number;
		return NULL;
	}
	if (!text || *text != '%') {
		node->kind = EXPR_CONSTANT;
		return read_u64(json, &node->number);
	}
	if (!register_by_name(text + 1, &number, &bits) || bits != 64)
		return error_new("unknown register '%.40s'", text);
	node->kind = EXPR_REGISTER;
	node->number = number;
	return NULL;
}

static struct error *read_capture(struct json_reader reader, json_t *json, struct capture *capture)
{
	struct expr parts = {0};
	unsigned kind = 0;

	TRY(read_operation(reader, capture_operations, json, &kind, &parts));
	*capture = (struct capture){
		.kind = (enum capture_kind)kind,
		.space = parts.space,
		.size = parts.size,
		.source = parts.left,
		.length = parts.right,
	};
	return NULL;
}

/* Releases differ in the fields that they need, so one that is unknown or missing is no error. */
static struct error *read_layout(struct json_reader reader, const json_t *json,
				 struct kernel_layout *layout)
{
	const json_t *build_id = json_object_get(json, "build_id");

	if (!json_is_object(json))
		return error_new("expected an object");
	for (size_t i = 0; i < LAYOUT_FIELDS; i++) {
		const json_t *offset = json_object_get(json, layout_rows[i].key);

		layout->known[i] = offset;
		if (offset)
			TRY(error_prefix(read_u32(offset, &layout->offsets[i]), "%s",
					 layout_rows[i].key));
	}
	return build_id ? read_text(reader, build_id, &layout->build_id) : NULL;
}

static struct error *read_member(struct json_reader reader, const struct json_member *member,
				 json_t *json, char *record)
{
	if (member->shape->kind != SHAPE_LIST)
		return error_prefix(read_any(reader, member->shape, json, record + member->offset),
				    "%s", member->key);
	if (!json_is_array(json))
		return error_new("%s: expected an array", member->key);
	const struct json_shape *item = member->shape->item;
	any_vector vector = {0};

	/* It grows as its items prove good, so that a long list of junk takes no memory. */
	for (; vector.count < json_array_size(json); vector.count++) {
		if (vector.count == vector.capacity)
			vector.items = vector_grow(reader.arena, vector.items, &vector.capacity,
						   item->size);
		TRY(error_prefix(read_any(reader, item, json_array_get(json, vector.count),
					  vector.items + vector.count * item->size),
				 "%s[%zu]", member->key, vector.count));
	}
	memcpy(record + member->offset, &vector, sizeof(vector));
	return NULL;
}

static struct error *read_record(struct json_reader reader, const struct json_member *members,
				 json_t *json, char *record)
{
	if (!json_is_object(json))
		return error_new("expected an object");
	if (++reader.depth > PLAN_MAX_FORMAT_DEPTH + 3)
		return error_new("a format is deeper than the limit of %d", PLAN_MAX_FORMAT_DEPTH);
	for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at)) {
		const struct json_member *member = members;

		while (member->key && !equals(member->key, json_object_iter_key(at)))
			member++;
		if (!member->key)
			return error_new("unknown key '%.40s'", json_object_iter_key(at));
		TRY(read_member(reader, member, json_object_iter_value(at), record));
	}
	for (const struct json_member *member = members; member->key; member++)
		if (member->is_required && !json_object_get(json, member->key))
			return error_new("'%s' is missing", member->key);
	return NULL;
}

/* A return has both flags, in either order. */
static struct error *read_site_flag(const struct json_shape *shape, const json_t *json,
				    enum site_kind *kind)
{
	const enum site_kind meant = shape->kind == SHAPE_RETURN_FLAG  ? SITE_RETURN
				     : shape->kind == SHAPE_ENTRY_FLAG ? SITE_ENTRY
								       : SITE_TRACEPOINT;

	if (json_is_true(json) && *kind != SITE_BODY &&
	    (*kind == SITE_TRACEPOINT) != (meant == SITE_TRACEPOINT))
		return error_new("a tracepoint is neither an entry nor a return");
	if (json_is_true(json) && *kind != SITE_RETURN)
		*kind = meant;
	return json_is_boolean(json) ? NULL : error_new("expected true or false");
}

/* Reads any shape but a list, which is always a member of a record. */
static struct error *read_any(struct json_reader reader, const struct json_shape *shape,
			      json_t *json, void *place)
{
	switch (shape->kind) {
	case SHAPE_TEXT:
		return read_text(reader, json, place);
	case SHAPE_FLAG:
		*(bool *)place = json_is_true(json);
		return json_is_boolean(json) ? NULL : error_new("expected true or false");
	case SHAPE_RETURN_FLAG:
	case SHAPE_ENTRY_FLAG:
	case SHAPE_TRACEPOINT_FLAG:
		return read_site_flag(shape, json, place);
	case SHAPE_U32:
		return read_u32(json, place);
	case SHAPE_U64:
		return read_u64(json, place);
	case SHAPE_CHOICE:
		return read_choice(shape->choices, json, place);
	case SHAPE_EXPR:
		return read_expr(reader, json, place);
	case SHAPE_CAPTURE:
		return read_capture(reader, json, place);
	case SHAPE_LAYOUT:
		return read_layout(reader, json, place);
	case SHAPE_RECORD:
		return read_record(reader, shape->members, json, place);
	case SHAPE_LIST:
		break;
	}
	abort();
}

/* Release 0.1.0 took any negative result of a program for an errno. */
static void forget_user_errnos(const struct plan *plan, struct plan_site *site)
{
	vector_for_each(value, &site->values) {
		if (site->image < plan->images.count && site_is_user(plan, site) &&
		    value->format.kind != FORMAT_ERRNO)
			value->result = RESULT_NONE;
	}
}

struct error *plan_from_json(json_t *json, struct plan *plan)
{
	TRY(read_any((struct json_reader){.arena = &plan->arena}, &plan_shape, json, plan));
	vector_for_each(site, &plan->sites) {
		size_t index = (size_t)(site - plan->sites.items);
		const json_t *flags = json_array_get(json_object_get(json, "sites"), index);

		if (site->kind == SITE_RETURN && !json_is_true(json_object_get(flags, "at_entry")))
			return error_new("sites[%zu]: a return probe is not at a function's entry",
					 index);
		if (site->watched && site->kind == SITE_BODY)
			site->kind = SITE_WATCH;
		forget_user_errnos(plan, site);
	}
	/* A path through /proc would mean nothing on another machine, so none is stored. */
	vector_for_each(image, &plan->images)
		if (image->kind == IMAGE_USER)
			image->path = image->name;
	return NULL;
}
