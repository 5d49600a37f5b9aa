#include "plan/validate.h"

#include <inttypes.h>

#include "arch/registers.h"
#include "expr/properties.h"

enum {
	MAX_TEXT = 65536, /* bytes in any name or text */
	MAX_PATH = 4095,  /* this limit and the next three are the kernel's */
	MAX_MODULE_NAME = 55,
	MAX_SYMBOL_NAME = 511,
	MAX_ACTIVE = 4096,
	MAX_BUILD_ID = 128, /* hex digits */
	MAX_ARGUMENT_WORDS = 4096,
	MAX_LAYOUT_OFFSET = 1 << 20,
};

#define REQUIRE(condition, ...)                                                                    \
	do {                                                                                       \
		if (!(condition))                                                                  \
			return error_new(__VA_ARGS__);                                             \
	} while (0)

/* Where an expression is computed. */
struct expr_context {
	const struct plan *plan;
	const struct plan_site *site;
	bool under_entry;
};

static struct error *check_text(const char *text, const char *what)
{
	REQUIRE(!text || strlen(text) <= MAX_TEXT, "the %s is longer than %d bytes", what,
		MAX_TEXT);
	return NULL;
}

static struct error *check_name(const char *name, const char *what)
{
	REQUIRE(name && *name, "the %s is missing", what);
	return check_text(name, what);
}

/* A name that is passed to the kernel, or becomes part of a path under /sys. */
static struct error *check_kernel_name(const char *name, size_t limit, const char *what)
{
	TRY(check_name(name, what));
	REQUIRE(strlen(name) <= limit, "the %s is longer than %zu bytes", what, limit);
	REQUIRE(strspn(name, ".") < strlen(name), "the %s is only dots", what);
	for (const char *c = name; *c; c++)
		REQUIRE(*c > ' ' && *c < 0x7f && !strchr("/:+", *c), "'%s' cannot be a %s", name,
			what);
	return NULL;
}

static struct error *check_build_id(const char *id)
{
	size_t length = strspn(id, "0123456789abcdef");

	REQUIRE(length && length <= MAX_BUILD_ID && length % 2 == 0 && !id[length],
		"a build ID is 1 to %d bytes in hex", MAX_BUILD_ID / 2);
	return NULL;
}

static struct error *check_image(const struct plan_image *image)
{
	TRY(check_name(image->name, "name"));
	if (image->kind == IMAGE_MODULE)
		TRY(check_kernel_name(image->name, MAX_MODULE_NAME, "module name"));
	REQUIRE(image->kind != IMAGE_VMLINUX || equals(image->name, "vmlinux"),
		"the kernel's image is named vmlinux");
	REQUIRE(image->kind != IMAGE_USER ||
			(*image->name == '/' && strlen(image->name) <= MAX_PATH),
		"a program's name is an absolute path of up to %d bytes", MAX_PATH);
	if (!image->build_id)
		return error_hint(
			error_new("%s has no build ID, by which another machine could tell "
				  "that it runs the same build",
				  image->name),
			"link it with -Wl,--build-id; in Go before 1.24, with -ldflags=-B=0xHEX");
	return check_build_id(image->build_id);
}

static struct error *check_event(const struct plan *plan, const struct plan_event *event)
{
	REQUIRE(event->spec < plan->specs.count, "there is no spec %u", event->spec);
	TRY(check_text(event->group, "group"));
	return check_name(event->name, "name");
}

static bool is_user_site(struct expr_context context)
{
	return site_is_user(context.plan, context.site);
}

static struct error *check_place(struct expr_context context, const struct plan_place *place)
{
	TRY(check_name(place->symbol, "symbol"));
	if (is_user_site(context)) {
		REQUIRE(!place->anchor, "a place in a program has no anchor");
		REQUIRE(place->anchor_offset <= INT64_MAX, "the offset in the file is negative");
		return NULL;
	}
	REQUIRE(place->anchor_offset <= UINT32_MAX, "the anchor is more than 4 GiB away");
	REQUIRE(!place->link_address, "a place in the kernel has no link address");
	return check_kernel_name(place->anchor, MAX_SYMBOL_NAME, "kernel symbol");
}

static bool captures_text(const struct capture *capture)
{
	return capture->kind != CAPTURE_NUMBER && capture->kind != CAPTURE_BYTES &&
	       capture->kind != CAPTURE_STRINGS;
}

static struct error *check_capture(const struct capture *capture)
{
	REQUIRE(capture->source || !capture_has_source(capture->kind), "a capture has no source");
	REQUIRE(capture->kind != CAPTURE_KEPT || capture->source->kind == EXPR_KEPT,
		"a kept text has no other source");
	REQUIRE(capture->kind != CAPTURE_STRINGS || capture->size == 4 || capture->size == 8,
		"a pointer has 4 or 8 bytes");
	REQUIRE(capture->kind != CAPTURE_BYTES ||
			(capture->size && capture->size <= PLAN_MAX_BYTES),
		"a capture has 1 to %d bytes", PLAN_MAX_BYTES);
	return NULL;
}

static struct error *check_address(struct expr_context context, const struct expr *expr)
{
	REQUIRE(expr->image < context.plan->images.count, "there is no image %u", expr->image);
	if (context.plan->images.items[expr->image].kind != IMAGE_USER)
		return check_kernel_name(expr->name, MAX_SYMBOL_NAME, "kernel symbol");
	REQUIRE(expr->image == context.site->image && !expr->name,
		"an address in a program is in the site's own, and has no anchor");
	REQUIRE(context.site->kind != SITE_RETURN || context.under_entry,
		"at a return, an address in a program is taken at entry");
	return NULL;
}

static struct error *check_match(const struct expr *expr)
{
	REQUIRE(expr->capture && captures_text(expr->capture), "only text can be matched");
	REQUIRE(expr->name && strlen(expr->name) <= PLAN_MAX_PATTERN,
		"a pattern is text of up to %d bytes", PLAN_MAX_PATTERN);
	return check_capture(expr->capture);
}

static bool is_word_size(uint32_t size)
{
	return size == 2 || size == 4 || size == 8;
}

static struct error *check_kind(struct expr_context context, const struct expr *expr)
{
	const struct plan_site *site = context.site;

	switch (expr->kind) {
	case EXPR_REGISTER:
		REQUIRE(register_name(expr->number), "there is no register %" PRIu64, expr->number);
		return NULL;
	case EXPR_ARGUMENT:
		REQUIRE(expr->number < MAX_ARGUMENT_WORDS, "an argument is past word %d",
			MAX_ARGUMENT_WORDS);
		REQUIRE(context.under_entry || kind_has_arguments(site->kind),
			"an argument is read away from the function's entry");
		return NULL;
	case EXPR_RETURN_VALUE:
	case EXPR_LATENCY:
		REQUIRE(site->kind == SITE_RETURN && !context.under_entry,
			"a result or a latency is read away from a return");
		return NULL;
	case EXPR_SINCE_START:
	case EXPR_KEPT:
		REQUIRE(site_is_end(site) && !context.under_entry && expr->number < PLAN_MAX_KEPT,
			"a start is read away from an end, or past what it can keep");
		return NULL;
	case EXPR_DIGEST:
		REQUIRE(expr->capture && captures_text(expr->capture), "only text has a digest");
		return check_capture(expr->capture);
	case EXPR_WRITTEN:
		REQUIRE(site->kind == SITE_WATCH && expr->number <= 1,
			"watched memory is read away from a watchpoint");
		return NULL;
	case EXPR_TASK:
		REQUIRE(expr->number < TASK_FIELDS && !context.under_entry,
			"there is no such field of the task here");
		return NULL;
	case EXPR_ADDRESS:
		return check_address(context, expr);
	case EXPR_AT_ENTRY:
		REQUIRE(!context.under_entry, "an entry value is inside another");
		REQUIRE(site->kind != SITE_BODY || site->frame,
			"an entry value needs the site's frame");
		return NULL;
	case EXPR_LOAD:
		REQUIRE(expr->size == 1 || is_word_size(expr->size),
			"a load has 1, 2, 4 or 8 bytes");
		return NULL;
	case EXPR_BITS:
		REQUIRE(expr->size && expr->size <= 64 && expr->number <= 64 - expr->size,
			"a range of bits is outside its 64");
		return NULL;
	case EXPR_SWAP:
		REQUIRE(is_word_size(expr->size), "a swap has 2, 4 or 8 bytes");
		return NULL;
	case EXPR_MATCH:
		return check_match(expr);
	case EXPR_UNAVAILABLE:
	case EXPR_CONSTANT:
	case EXPR_CPU:
	case EXPR_CURRENT:
	case EXPR_NOT_NULL:
	case EXPR_ADD:
	case EXPR_SUBTRACT:
	case EXPR_MULTIPLY:
	case EXPR_DIVIDE:
	case EXPR_REMAINDER:
	case EXPR_SHIFT_RIGHT:
	case EXPR_SHIFT_LEFT:
	case EXPR_AND:
	case EXPR_OR:
	case EXPR_XOR:
	case EXPR_EQUAL:
	case EXPR_NOT_EQUAL:
	case EXPR_LESS:
	case EXPR_LESS_EQUAL:
	case EXPR_SELECT:
	case EXPR_HOLDS:
		break;
	}
	return NULL;
}

static struct error *check_node(struct expr_context context, const struct expr *expr)
{
	uint8_t count = expr_properties(expr->kind).operands;
	const struct expr *operands[EXPR_OPERANDS];

	REQUIRE(!!expr->left == (count >= 1) && !!expr->right == (count >= 2) &&
			!!expr->condition == (count == 3),
		"an operation has the wrong number of operands");
	TRY(check_kind(context, expr));
	context.under_entry |= expr->kind == EXPR_AT_ENTRY;
	expr_operands(expr, operands);
	for (size_t i = 0; i < EXPR_OPERANDS; i++)
		if (operands[i])
			TRY(check_node(context, operands[i]));
	return NULL;
}

static struct error *check_expr(struct expr_context context, const struct expr *expr)
{
	REQUIRE(expr_within_limits(expr), "an expression has more than %d levels or %d operations",
		EXPR_MAX_DEPTH, EXPR_MAX_NODES);
	return expr ? check_node(context, expr) : NULL;
}

static struct error *check_site_capture(struct expr_context context, const struct capture *capture)
{
	REQUIRE(capture->kind != CAPTURE_SYMBOL, "a symbol's name can only be matched");
	TRY(check_capture(capture));
	TRY(check_expr(context, capture->source));
	return check_expr(context, capture->length);
}

static bool has_fitting_width(const struct plan_format *format)
{
	bool is_aligned = format->first_bit % 8 == 0 && format->bits % 8 == 0;

	switch (format->kind) {
	case FORMAT_FLOAT:
		return format->bits == 32 || format->bits == 64 ||
		       (is_aligned && format->bits == 80);
	case FORMAT_BIG_ENDIAN:
		return format->bits % 8 == 0 && is_word_size(format->bits / 8);
	case FORMAT_IPV4:
		return format->bits == 32;
	case FORMAT_IPV6:
		return is_aligned && format->bits == 128;
	case FORMAT_BYTES:
	case FORMAT_STRING:
		return is_aligned && (format->bits || !format->first_bit);
	case FORMAT_ENDPOINTS:
	case FORMAT_STRINGS:
		return !format->bits && !format->first_bit;
	case FORMAT_SEQUENCE:
		return is_aligned && format->bits && !format->first_bit;
	case FORMAT_OCTAL:
	case FORMAT_FLAGS:
	case FORMAT_DURATION:
	case FORMAT_UNSIGNED:
	case FORMAT_SIGNED:
	case FORMAT_HEX:
	case FORMAT_CHAR:
	case FORMAT_BOOL:
	case FORMAT_ENUM:
	case FORMAT_ERRNO:
	case FORMAT_SYMBOL:
	case FORMAT_COUNTED:
	case FORMAT_VARIANT:
		return format->bits && format->bits <= 64;
	case FORMAT_LITERAL:
	case FORMAT_UNAVAILABLE:
	case FORMAT_ARRAY:
	case FORMAT_STRUCT:
		break;
	}
	return false;
}

static struct error *check_reading(const struct plan_site *site, const struct plan_format *format)
{
	REQUIRE(format->capture < site->captures.count, "there is no capture %u", format->capture);
	const struct capture *capture = &site->captures.items[format->capture];
	uint64_t captured = capture->kind == CAPTURE_NUMBER ? 64 : 8 * (uint64_t)capture->size;

	REQUIRE(has_fitting_width(format), "the format cannot have %u bits from bit %u",
		format->bits, format->first_bit);
	/* The start knows its size, and the reader of a hit looks at the length. */
	if (capture->kind == CAPTURE_KEPT)
		return NULL;
	REQUIRE(captures_text(capture) == ((format->kind == FORMAT_STRING ||
					    format->kind == FORMAT_ENDPOINTS) &&
					   !format->bits) &&
			(capture->kind == CAPTURE_STRINGS) == (format->kind == FORMAT_STRINGS),
		"the format does not suit capture %u", format->capture);
	REQUIRE((uint64_t)format->first_bit + format->bits <= captured,
		"the format reads past the end of capture %u", format->capture);
	return NULL;
}

static bool is_sound_sequence(const struct plan_format *sequence)
{
	const struct plan_format *element = sequence->children.items;

	return sequence->children.count == 1 && format_reads_capture(element) &&
	       !element->children.count && element->bits && element->capture == sequence->capture &&
	       (uint64_t)element->first_bit + element->bits <= sequence->bits;
}

static struct error *check_format(const struct plan_site *site, const struct plan_format *format,
				  uint32_t depth, uint32_t *count)
{
	REQUIRE(depth <= PLAN_MAX_FORMAT_DEPTH && ++*count <= PLAN_MAX_FORMATS,
		"a format has more than %d levels or %d parts", PLAN_MAX_FORMAT_DEPTH,
		PLAN_MAX_FORMATS);
	REQUIRE(format->kind == FORMAT_ARRAY || format->kind == FORMAT_STRUCT ||
			format->kind == FORMAT_SEQUENCE || format->kind == FORMAT_COUNTED ||
			format->kind == FORMAT_VARIANT || !format->children.count,
		"only an array or a struct has parts");
	REQUIRE(format->kind != FORMAT_SEQUENCE || is_sound_sequence(format),
		"a sequence has one part, which lies in its first element");
	REQUIRE(format->kind != FORMAT_LITERAL || format->text, "a literal has no text");
	TRY(check_text(format->name, "name"));
	TRY(check_text(format->text, "text"));
	if (format_reads_capture(format))
		TRY(check_reading(site, format));
	else
		REQUIRE(!format->bits || format->capture < site->captures.count,
			"there is no capture %u", format->capture);
	vector_for_each(enumerator, &format->enumerators)
		TRY(check_name(enumerator->name, "enumerator's name"));
	vector_for_each(flag, &format->flags) {
		TRY(check_name(flag->name, "flag's name"));
		REQUIRE(flag->mask, "the flag %s has no bits", flag->name);
	}
	vector_for_each(child, &format->children)
		TRY(check_format(site, child, depth + 1, count));
	return NULL;
}

static struct error *check_value(const struct plan_site *site, const struct plan_value *value)
{
	uint32_t formats = 0;

	TRY(check_name(value->name, "name"));
	TRY(check_text(value->label, "label"));
	TRY(check_text(value->type_name, "type"));
	TRY(check_text(value->doubt, "reason"));
	for (const struct plan_value *other = site->values.items; other < value; other++)
		REQUIRE(!equals(other->name, value->name), "two values are named '%s'",
			value->name);
	return check_format(site, &value->format, 1, &formats);
}

static struct error *check_frame(struct expr_context context)
{
	const struct plan_site *site = context.site;

	if (site->frame || site->entry.symbol)
		TRY(check_place(context, &site->entry));
	TRY(check_expr(context, site->frame));
	REQUIRE(!site->frame || site->kind != SITE_RETURN, "a return has no frame");
	REQUIRE(!expr_contains(site->frame, EXPR_AT_ENTRY), "a frame cannot need an entry value");
	return NULL;
}

/* A breakpoint's expressions are computed from its own registers, as at a line. */
static struct error *check_breakpoint(struct expr_context context,
				      const struct plan_breakpoint *breakpoint)
{
	const struct plan_site line = {.kind = SITE_BODY, .image = context.site->image};
	enum breakpoint_role role = breakpoint->role;

	REQUIRE(breakpoint->image == line.image, "it is not in the site's image");
	REQUIRE(role != BREAK_MARK && role != BREAK_HIT, "an inlined copy has no such role");
	context.site = &line;
	TRY(check_place(context, &breakpoint->place));
	TRY(check_expr(context, breakpoint->when));
	return check_expr(context, breakpoint->frame);
}

static struct error *check_breakpoints(struct expr_context context)
{
	const struct plan_site *site = context.site;

	REQUIRE(site_leaves_copy(site) == (site->breakpoints.count != 0),
		"the return of an inlined copy has breakpoints, and no other site");
	REQUIRE(site->breakpoints.count <= PLAN_MAX_BREAKPOINTS,
		"a site has at most %d breakpoints", PLAN_MAX_BREAKPOINTS);
	vector_for_each(breakpoint, &site->breakpoints)
		TRY(error_prefix(check_breakpoint(context, breakpoint), "breakpoints[%td]",
				 breakpoint - site->breakpoints.items));
	return check_text(site->inlined_name, "name");
}

static struct error *check_attachment(struct expr_context context)
{
	const struct plan_site *site = context.site;

	TRY(error_prefix(check_place(context, &site->place), "place"));
	REQUIRE(site->kind != SITE_TRACEPOINT ||
			(!is_user_site(context) && !site->frame && !site->is_inlined),
		"a tracepoint is in the kernel, has no frame and is not inlined");
	TRY(check_expr(context, site->watched));
	REQUIRE(!site->watched || (site->kind == SITE_WATCH && !site->frame && !site->is_inlined &&
				   watch_address_is_fixed(site->watched) && site->watched_size &&
				   site->watched_size <= WORD_SIZE),
		"a watchpoint is on 1 to %d bytes at a fixed address, and in no function",
		WORD_SIZE);
	REQUIRE(site->max_active <= MAX_ACTIVE, "max_active is above %d", MAX_ACTIVE);
	REQUIRE(site->argument_words <= MAX_ARGUMENT_WORDS, "argument_words is above %d",
		MAX_ARGUMENT_WORDS);
	REQUIRE(site->semaphore <= (is_user_site(context) ? UINT32_MAX : 0),
		"a semaphore is in the first 4 GiB of a program");
	TRY(check_text(site->no_fentry, "reason"));
	return check_text(site->no_multi, "reason");
}

static struct error *check_pairings(struct expr_context context)
{
	const struct plan_site *site = context.site;

	REQUIRE(LARGER(site->starts.key.count, site->ends.key.count) <= PLAN_MAX_KEY_WORDS,
		"a key has at most %d words", PLAN_MAX_KEY_WORDS);
	REQUIRE(LARGER(site->starts.pair, site->ends.pair) < context.plan->specs.count,
		"a pair has the number of a spec");
	for (size_t i = 0; site_key_word(site, i); i++)
		TRY(check_expr(context, site_key_word(site, i)));
	vector_for_each(word, &site->ends.key)
		REQUIRE(!expr_contains(*word, EXPR_KEPT) && !expr_contains(*word, EXPR_SINCE_START),
			"the key that finds a start cannot come from that start");
	REQUIRE(site->kept.count <= (site_is_start(site) ? PLAN_MAX_KEPT : 0),
		"a start keeps at most %d captures, and no other site any", PLAN_MAX_KEPT);
	vector_for_each(capture, &site->kept)
		REQUIRE(*capture <= site->captures.count, "there is no capture %u", *capture - 1);
	return NULL;
}

static struct error *check_role(const struct plan *plan, const struct plan_site *site)
{
	const struct plan_value *last =
		site->values.count ? &site->values.items[site->values.count - 1] : NULL;

	if (site->role == ROLE_INNER) {
		REQUIRE(!view_has_callees(plan->view), "a tree has only a root and callees");
		REQUIRE(plan->view != CALLS_STEP ||
				(last && same_text(last->name, STEP_FRAME_NAME)),
			"the last value of a step is its frame");
		return check_text(site->text, "line");
	}
	REQUIRE(site->role == ROLE_ROOT ? plan->view != CALLS_NONE : view_has_callees(plan->view),
		"the plan's view has no such role");
	REQUIRE(site->kind == SITE_RETURN && !site_key_word(site, 0) && last &&
			same_text(last->name, CALL_LATENCY) && format_is_integer(&last->format),
		"a root or a callee is a return in no pair, whose last value is its latency");
	return NULL;
}

static struct error *check_site(const struct plan *plan, const struct plan_site *site)
{
	struct expr_context context = {.plan = plan, .site = site};

	REQUIRE(site->event < plan->events.count, "there is no event %u", site->event);
	REQUIRE(site->image < plan->images.count, "there is no image %u", site->image);
	REQUIRE(site->captures.count <= PLAN_MAX_CAPTURES && site->values.count <= PLAN_MAX_VALUES,
		"a site has at most %d captures and %d values", PLAN_MAX_CAPTURES, PLAN_MAX_VALUES);
	TRY(check_text(site->source, "source"));
	TRY(check_text(site->doubt, "reason"));
	TRY(check_text(site->filter_doubt, "reason"));
	TRY(check_text(site->unseen, "reason"));
	TRY(check_attachment(context));
	TRY(check_breakpoints(context));
	TRY(check_pairings(context));
	TRY(check_role(plan, site));
	TRY(error_prefix(check_frame(context), "frame"));
	TRY(error_prefix(check_expr(context, site->filter), "filter"));
	REQUIRE(!expr_can_fail(site->filter), "the filter can fail");
	vector_for_each(capture, &site->captures)
		TRY(error_prefix(check_site_capture(context, capture), "captures[%td]",
				 capture - site->captures.items));
	vector_for_each(value, &site->values)
		TRY(error_prefix(check_value(site, value), "values[%td]",
				 value - site->values.items));
	return NULL;
}

static struct error *check_layout(const struct kernel_layout *layout)
{
	for (size_t i = 0; i < LAYOUT_FIELDS; i++)
		REQUIRE(!layout->known[i] || layout->offsets[i] <= MAX_LAYOUT_OFFSET,
			"an offset is above %d", MAX_LAYOUT_OFFSET);
	return layout->build_id ? check_build_id(layout->build_id) : NULL;
}

struct error *plan_validate(const struct plan *plan)
{
	REQUIRE(plan->sites.count, "it has no site");
	REQUIRE(!plan->view || plan->sites.items->role == ROLE_ROOT, "its first site is no root");
	REQUIRE(LARGER(LARGER(plan->sites.count, plan->events.count), plan->images.count) <=
			PLAN_MAX_SITES,
		"it has more than %d sites, events or images", PLAN_MAX_SITES);
	vector_for_each(spec, &plan->specs)
		TRY(check_name(*spec, "text of a spec"));
	vector_for_each(image, &plan->images)
		TRY(error_prefix(check_image(image), "images[%td]", image - plan->images.items));
	vector_for_each(event, &plan->events)
		TRY(error_prefix(check_event(plan, event), "events[%td]",
				 event - plan->events.items));
	vector_for_each(site, &plan->sites)
		TRY(error_prefix(check_site(plan, site), "sites[%td]", site - plan->sites.items));
	return error_prefix(check_layout(&plan->layout), "layout");
}
