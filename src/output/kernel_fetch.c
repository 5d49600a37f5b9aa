/*
 * The kernel can start from a register, a constant or a symbol, follow pointers at fixed offsets,
 * and read a number, a bitfield, a string or an array at the end. An expression is matched against
 * that shape from the outside in; whatever is left over is refused, never approximated.
 */
#include "output/kernel_fetch.h"

#include <inttypes.h>

#include "arch/registers.h"
#include "base/log.h"
#include "output/expr_text.h"

/* The kernel's limits. */
enum {
	MAX_LOADS = 12,
	MAX_ELEMENTS = 64,
};

struct fetch_writer {
	const struct plan_site *site;
	bool is_user;
	uint32_t loads;
	struct text *fetch, *type;
};

struct address {
	const struct expr *base;
	uint64_t offset;
};

/* `count` bits of `whole`, from bit `first` up. */
struct bit_range {
	const struct expr *whole;
	uint32_t first, count;
	char letter; /* u, s or x; 0 if none says it */
};

static struct error *print_word(struct fetch_writer *writer, const struct expr *expr);

/*
 * The expression without the wrappers that change nothing here. The kernel faults on NULL by
 * itself.
 */
static const struct expr *bare(const struct fetch_writer *writer, const struct expr *expr)
{
	bool at_entry = writer->site->kind == SITE_ENTRY;

	while (expr->kind == EXPR_NOT_NULL ||
	       (expr->kind == EXPR_AT_ENTRY && (at_entry || expr->left->kind == EXPR_ADDRESS)))
		expr = expr->left;
	return expr;
}

static struct address split_address(const struct fetch_writer *writer, const struct expr *expr,
				    uint64_t offset)
{
	for (expr = bare(writer, expr);
	     expr->kind == EXPR_ADD && expr->right->kind == EXPR_CONSTANT;
	     expr = bare(writer, expr->left))
		offset += expr->right->number;
	return (struct address){expr, offset};
}

static struct error *refuse_expr(const struct fetch_writer *writer, const struct expr *expr)
{
	CLEANUP_TEXT struct text description = {0};

	if (expr_contains(expr, EXPR_LATENCY))
		return error_new("it has no $latency");
	if (expr->kind == EXPR_CPU || expr_contains(expr, EXPR_TASK))
		return error_hint(
			error_new("it has no word for the task's IDs, the CPU or the time"),
			"each of its events shows the thread, the CPU and the time");
	if (expr_contains(expr, EXPR_CPU))
		return error_new("it cannot read a per-CPU variable");
	if (expr_contains(expr, EXPR_CURRENT))
		return error_new("it has no $current");
	if (expr->kind == EXPR_AT_ENTRY)
		return error_new("it cannot keep an entry value until %s",
				 writer->site->kind == SITE_RETURN ? "the return" : "this line");
	if (expr->kind == EXPR_ADDRESS)
		return error_new("it can read a global, but not take its address");
	expr_describe(expr, &description);
	return error_new("it cannot give a computed value, here %s", text_string(&description));
}

/* Prints a fetch of the memory at an address. */
static struct error *print_memory(struct fetch_writer *writer, struct address address,
				  enum memory_space space)
{
	const struct plan_place *place = &writer->site->place;
	const struct expr *base = address.base;
	uint64_t sum = base->number + address.offset;
	bool says_user = space == SPACE_USER && !writer->is_user;
	bool is_negative = (int64_t)address.offset < 0;

	if (++writer->loads > MAX_LOADS)
		return error_new("it follows at most %d pointers", MAX_LOADS);
	if (base->kind == EXPR_ADDRESS && !base->name) {
		/* The kernel adds the probe's address and takes off the probe's file offset. */
		text_printf(writer->fetch, "@+0x%" PRIx64,
			    sum - place->link_address + place->anchor_offset);
	} else if (base->kind == EXPR_ADDRESS) {
		text_printf(writer->fetch, "@%s%+" PRId64, base->name, (int64_t)sum);
	} else if (base->kind == EXPR_CONSTANT && !says_user) {
		text_printf(writer->fetch, "@0x%" PRIx64, sum);
	} else {
		text_printf(writer->fetch, "%c%s%" PRIu64 "(", is_negative ? '-' : '+',
			    says_user ? "u" : "", is_negative ? -address.offset : address.offset);
		/* The saved registers of a 32-bit program have nothing in their upper halves. */
		if (base->kind == EXPR_LOAD && base->size != WORD_SIZE &&
		    !(base->space == SPACE_KERNEL &&
		      bare(writer, base->left)->kind == EXPR_ARGUMENT))
			return error_new("it cannot follow a pointer of %u bytes", base->size);
		TRY(print_word(writer, base));
		text_add_char(writer->fetch, ')');
	}
	return NULL;
}

static void print_argument(const struct fetch_writer *writer, uint64_t index)
{
	if (index < arch->registers->argument_count)
		text_printf(writer->fetch, "%%%s", register_name(argument_register(index)));
	else
		text_printf(writer->fetch, "+%" PRIu64 "(%%%s)",
			    arch->return_address_size +
				    (index - arch->registers->argument_count) * WORD_SIZE,
			    register_name(arch->registers->stack_pointer));
}

/* Prints the fetch of a word. How much of a load is read is up to the type that follows. */
static struct error *print_word(struct fetch_writer *writer, const struct expr *expr)
{
	switch (expr->kind) {
	case EXPR_CONSTANT:
		text_printf(writer->fetch,
			    expr->number > UINT32_MAX ? "\\0x%" PRIx64 : "\\%" PRIu64,
			    expr->number);
		return NULL;
	case EXPR_REGISTER:
		text_printf(writer->fetch, "%%%s", register_name(expr->number));
		return NULL;
	case EXPR_ARGUMENT:
		print_argument(writer, expr->number);
		return NULL;
	case EXPR_RETURN_VALUE:
		text_add(writer->fetch, "$retval");
		return NULL;
	case EXPR_LOAD:
		return print_memory(writer, split_address(writer, expr->left, expr->number),
				    expr->space);
	case EXPR_UNAVAILABLE:
	case EXPR_ADDRESS:
	case EXPR_CPU:
	case EXPR_CURRENT:
	case EXPR_TASK:
	case EXPR_LATENCY:
	case EXPR_WRITTEN:
	case EXPR_SINCE_START:
	case EXPR_KEPT:
	case EXPR_DIGEST:
	case EXPR_AT_ENTRY:
	case EXPR_NOT_NULL:
	case EXPR_BITS:
	case EXPR_SWAP:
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
	case EXPR_MATCH:
		break;
	}
	return refuse_expr(writer, expr);
}

static bool is_type_width(uint32_t bits)
{
	return bits == 8 || bits == 16 || bits == 32 || bits == 64;
}

static char type_letter(const struct plan_format *format)
{
	if (format->kind == FORMAT_HEX)
		return 'x';
	return format->kind == FORMAT_SIGNED || format->is_signed ? 's' : 'u';
}

/* Narrows a field to the `count` bits that it was extended from. */
static void undo_extension(struct bit_range *field, uint32_t count, bool is_signed)
{
	field->count = count;
	if (is_signed && field->letter != 's')
		field->letter = 0;
	else if (!is_signed && field->letter == 's')
		field->letter = 'u';
}

static struct bit_range find_field(const struct fetch_writer *writer, const struct expr *source,
				   const struct plan_format *format)
{
	struct bit_range field = {bare(writer, source), format->first_bit, format->bits,
				  type_letter(format)};

	while (field.whole->kind == EXPR_BITS && field.first < field.whole->size) {
		const struct expr *bits = field.whole;

		if (field.first + field.count > bits->size)
			undo_extension(&field, bits->size - field.first, bits->is_signed);
		field.first += (uint32_t)bits->number;
		field.whole = bare(writer, bits->left);
	}
	if (field.whole->kind == EXPR_LOAD) {
		uint32_t loaded = 8 * field.whole->size;

		if (field.first >= loaded)
			field.letter = 0;
		else if (field.first + field.count > loaded)
			undo_extension(&field, loaded - field.first, false);
	}
	return field;
}

static struct error *print_number_type(const struct fetch_writer *writer,
				       const struct plan_format *format, char letter, uint32_t bits)
{
	if (format->kind == FORMAT_SYMBOL) {
		if (writer->is_user || bits != 64)
			return error_new("it names only whole kernel addresses");
		text_add(writer->type, "symbol");
	} else if (format->kind == FORMAT_CHAR) {
		log_note("the type char needs Linux 6.3 or later; u8 works everywhere");
		text_add(writer->type, "char");
	} else {
		text_printf(writer->type, "%c%u", letter, bits);
	}
	return NULL;
}

static struct error *print_number(struct fetch_writer *writer, const struct expr *source,
				  const struct plan_format *format)
{
	struct bit_range field = find_field(writer, source, format);
	struct expr whole = *field.whole;
	uint32_t container = whole.kind == EXPR_LOAD ? 8 * whole.size : 32;

	if (field.letter == 's' && whole.kind == EXPR_LOAD && field.first % 8 == 0) {
		whole.number += field.first / 8;
		field.first = 0;
	}
	TRY(print_word(writer, &whole));
	if (!field.letter)
		return error_hint(error_new("it cannot extend a number to another width"),
				  "ask for the value at its own width");
	if (field.first == 0 && is_type_width(field.count))
		return print_number_type(writer, format, field.letter, field.count);
	if (field.letter == 's')
		return error_hint(error_new("its bitfields have no sign"),
				  "read the bits with a raw fetch and the type bW@O/C");
	text_printf(writer->type, "b%u@%u/%u", field.count, field.first,
		    field.first + field.count > container ? 64 : container);
	return NULL;
}

static const char *string_type(const struct fetch_writer *writer, const struct capture *capture)
{
	return capture->space == SPACE_USER && !writer->is_user ? "ustring" : "string";
}

static struct error *print_string(struct fetch_writer *writer, const struct capture *capture)
{
	if (capture->kind == CAPTURE_PATH || capture->kind == CAPTURE_DENTRY_PATH ||
	    capture->kind == CAPTURE_DESCRIPTOR)
		return error_hint(error_new("it cannot give a full path"),
				  "the types %%pD and %%pd give a path's last part");
	if (capture->length)
		return error_new("its strings end at a zero byte, not after a length");
	if (capture->kind != CAPTURE_STRING && capture->kind != CAPTURE_COMM)
		return error_new("it reads strings only from memory");
	text_add(writer->type, string_type(writer, capture));
	if (capture->kind == CAPTURE_STRING)
		return print_memory(writer, split_address(writer, capture->source, 0),
				    SPACE_BY_ADDRESS);
	text_add(writer->fetch, "$comm");
	return NULL;
}

static struct error *print_literal(const struct fetch_writer *writer, const char *text)
{
	if (strpbrk(text, " \t\r\n\"#:["))
		return error_new("its constant text cannot hold a space, \", #, : or [");
	text_printf(writer->fetch, "\\\"%s\"", text);
	text_add(writer->type, "string");
	return NULL;
}

static struct error *no_type_for(const char *what, const char *instead)
{
	return error_hint(error_new("it has no type for %s", what), "ask for %s instead", instead);
}

static struct error *check_format(const struct plan_format *format)
{
	switch (format->kind) {
	case FORMAT_FLOAT:
		return no_type_for("floating point", ":x32 or :x64");
	case FORMAT_BIG_ENDIAN:
		return no_type_for("big-endian numbers", ":x16, :x32 or :x64");
	case FORMAT_ERRNO:
		return no_type_for("the names of errors", ":s32 or :s64");
	case FORMAT_IPV4:
		return no_type_for("IPv4 addresses", ":u8[4]");
	case FORMAT_IPV6:
		return no_type_for("IPv6 addresses", ":x8[16]");
	case FORMAT_BYTES:
		return no_type_for("hex dumps", ":x8[N]");
	case FORMAT_STRUCT:
		return no_type_for("whole structs", "its members");
	case FORMAT_OCTAL:
	case FORMAT_FLAGS:
		return no_type_for("octal or the names of flags", ":x32 or :x64");
	case FORMAT_DURATION:
		return no_type_for("durations", ":u64");
	case FORMAT_ENDPOINTS:
		return no_type_for("sockets and packets", "their members");
	case FORMAT_VARIANT:
		return no_type_for("Rust enums and optionals", "their members");
	case FORMAT_COUNTED:
	case FORMAT_SEQUENCE:
		return no_type_for("arrays of a computed length", "a constant length");
	case FORMAT_STRINGS:
	case FORMAT_UNSIGNED:
	case FORMAT_SIGNED:
	case FORMAT_HEX:
	case FORMAT_CHAR:
	case FORMAT_BOOL:
	case FORMAT_ENUM:
	case FORMAT_SYMBOL:
	case FORMAT_STRING:
	case FORMAT_LITERAL:
	case FORMAT_UNAVAILABLE:
	case FORMAT_ARRAY:
		break;
	}
	return NULL;
}

/* The load of an element of an array of pointers to strings, or NULL if it is no such thing. */
static const struct expr *string_pointer(const struct fetch_writer *writer,
					 const struct plan_format *element)
{
	if (element->kind != FORMAT_STRING)
		return NULL;
	const struct capture *capture = &writer->site->captures.items[element->capture];

	if (capture->kind != CAPTURE_STRING || capture->length)
		return NULL;
	const struct expr *load = bare(writer, capture->source);

	return load->kind == EXPR_LOAD && load->size == WORD_SIZE ? load : NULL;
}

static struct error *print_strings(struct fetch_writer *writer, const struct plan_format *array)
{
	const struct expr *first = string_pointer(writer, array->children.items);
	struct address start = split_address(writer, first->left, first->number);

	for (size_t i = 1; i < array->children.count; i++) {
		const struct expr *load = string_pointer(writer, &array->children.items[i]);
		struct address address = load ? split_address(writer, load->left, load->number)
					      : (struct address){0};
		struct expr base = load ? *address.base : (struct expr){0};

		/* Constants and globals have the offset folded in. */
		if (base.kind == EXPR_ADDRESS || base.kind == EXPR_CONSTANT) {
			address.offset += base.number - start.base->number;
			base.number = start.base->number;
		}
		if (!expr_equal(&base, start.base) ||
		    address.offset != start.offset + i * WORD_SIZE)
			return error_new("its arrays of strings are pointers side by side");
	}
	text_add(
		writer->type,
		string_type(writer, &writer->site->captures.items[array->children.items->capture]));
	return print_memory(writer, start, SPACE_BY_ADDRESS);
}

static struct error *print_string_list(struct fetch_writer *writer, const struct capture *capture)
{
	const struct expr *count = capture->length;

	if (!count || count->kind != EXPR_CONSTANT || count->number > MAX_ELEMENTS)
		return error_hint(error_new("its arrays have 1 to %d elements", MAX_ELEMENTS),
				  "ask for a part, with TYPE[N]");
	if (capture->size != WORD_SIZE)
		return error_new("it cannot follow a pointer of %u bytes", capture->size);
	log_note("the kernel reads an array of strings past its NULL, into the environment after "
		 "an argv");
	text_printf(writer->type, "%s[%" PRIu64 "]", string_type(writer, capture), count->number);
	return print_memory(writer, split_address(writer, capture->source, 0), SPACE_BY_ADDRESS);
}

static struct error *print_numbers(struct fetch_writer *writer, const struct plan_format *array)
{
	const struct plan_format *first = array->children.items;

	TRY(check_format(first));
	for (size_t i = 0; i < array->children.count; i++) {
		const struct plan_format *element = &first[i];

		if (element->kind != first->kind || element->kind == FORMAT_STRING ||
		    !format_reads_capture(element) || element->capture != first->capture ||
		    !is_type_width(element->bits) || element->bits != first->bits ||
		    element->first_bit != i * element->bits ||
		    writer->site->captures.items[element->capture].kind != CAPTURE_BYTES)
			return error_new("its arrays hold whole numbers or pointers to strings");
	}
	const struct capture *capture = &writer->site->captures.items[first->capture];

	TRY(print_number_type(writer, first, type_letter(first), first->bits));
	return print_memory(writer, split_address(writer, capture->source, 0), capture->space);
}

static struct error *print_array(struct fetch_writer *writer, const struct plan_format *array)
{
	if (!array->children.count || array->children.count > MAX_ELEMENTS)
		return error_hint(error_new("its arrays have 1 to %d elements", MAX_ELEMENTS),
				  "ask for a part, with TYPE[N]");
	TRY(string_pointer(writer, array->children.items) ? print_strings(writer, array)
							  : print_numbers(writer, array));
	text_printf(writer->type, "[%zu]", array->children.count);
	return NULL;
}

struct error *kernel_fetch_print(const struct plan *plan, const struct plan_site *site,
				 const struct plan_format *format, struct text *fetch,
				 struct text *type)
{
	struct fetch_writer writer = {
		.site = site,
		.is_user = site_is_user(plan, site),
		.fetch = fetch,
		.type = type,
	};

	TRY(check_format(format));
	if (format->kind == FORMAT_UNAVAILABLE)
		return error_new("it cannot mark a value as unavailable");
	if (format->kind == FORMAT_LITERAL)
		return print_literal(&writer, format->text);
	if (format->kind == FORMAT_ARRAY)
		return print_array(&writer, format);
	const struct capture *capture = &site->captures.items[format->capture];

	if (format->kind == FORMAT_STRING)
		return print_string(&writer, capture);
	if (format->kind == FORMAT_STRINGS)
		return print_string_list(&writer, capture);
	if (capture->kind != CAPTURE_NUMBER)
		return error_new("it cannot take a number out of a larger value");
	return print_number(&writer, capture->source, format);
}
