#include "output/address.h"

#include "output/digits.h"

void address_printer_deinit(struct address_printer *printer)
{
	for (size_t i = 0; i < ARRAY_SIZE(printer->kernel_cache); i++)
		text_deinit(&printer->kernel_cache[i].escaped);
}

/* The kernel has the upper half of the address space. */
static bool is_kernel_address(uint64_t address)
{
	return (int64_t)address < 0;
}

static const struct address_name *look_up(struct address_printer *printer, const struct hit *hit,
					  uint64_t address, enum address_use use)
{
	if (is_kernel_address(address))
		return symbolizer_kernel(printer->symbolizer, address, use);
	return symbolizer_user(printer->symbolizer, hit->pid, hit->time_ns, address, use);
}

/* Gives whether the name will last. */
static __attribute__((noinline)) bool add_uncached(struct text *out,
						   struct address_printer *printer,
						   const struct hit *hit, uint64_t address)
{
	const struct address_name *name = look_up(printer, hit, address, ADDRESS_NAME_ONLY);

	add_escaped(out, printer->syntax, name->text, name->length);
	return name->will_last;
}

void add_address_afresh(struct text *out, struct address_printer *printer, const struct hit *hit,
			uint64_t address)
{
	if (!is_kernel_address(address)) {
		add_uncached(out, printer, hit, address);
		return;
	}
	struct cached_address *cached = address_cache_slot(printer, address);

	if (cached->address != address ||
	    (!cached->will_last && cached->era != symbolizer_era(printer->symbolizer))) {
		cached->address = address;
		cached->era = symbolizer_era(printer->symbolizer);
		cached->escaped.length = 0;
		cached->will_last = add_uncached(&cached->escaped, printer, hit, address);
	}
	text_add_text(out, &cached->escaped);
}

#define GAP_TEXT "(frames may be missing from here on)"

static const struct call_stack *stack_of(const struct hit *hit, enum stack_kind kind)
{
	return kind == STACK_USER ? &hit->user_stack : &hit->kernel_stack;
}

static const struct address_name *look_up_frame(struct address_printer *printer,
						const struct hit *hit,
						const struct call_stack *stack, uint32_t index)
{
	static const struct address_name gap = {.text = GAP_TEXT, .length = sizeof(GAP_TEXT) - 1};

	if (stack == &hit->user_stack && stack->frames[index] == FRAME_GAP)
		return &gap;
	if (stack == &hit->user_stack && stack->frames[index] & FRAME_IS_INTERRUPTED)
		return look_up(printer, hit, stack->frames[index] & ~FRAME_IS_INTERRUPTED,
			       ADDRESS_INSTRUCTION);
	return look_up(printer, hit, stack->frames[index],
		       index || stack->starts_at_return ? ADDRESS_RETURN : ADDRESS_INSTRUCTION);
}

/* The index of the first frame that is the traced code's. */
static uint32_t first_frame(struct address_printer *printer, const struct hit *hit,
			    const struct call_stack *stack)
{
	static const char *const prefixes[] = {"bpf_prog_", "bpf_trace_run", "__bpf_trace_",
					       "__traceiter_"};
	const uint32_t most = 8;
	uint32_t first = 0;

	for (uint32_t i = 0; stack->starts_in_tracer && i < SMALLER(stack->count, most); i++) {
		const char *name = look_up(printer, hit, stack->frames[i], ADDRESS_NAME_ONLY)->text;

		for (size_t j = 0; j < ARRAY_SIZE(prefixes); j++)
			first = starts_with(name, prefixes[j]) ? i + 1 : first;
	}
	return first;
}

static void add_part(struct text *out, enum syntax syntax, const char *string)
{
	add_escaped(out, syntax, string, strlen(string));
}

/* `source` may be NULL. */
static void add_frame(struct text *out, enum syntax syntax, const char *name, const char *remark,
		      const struct source_frame *source)
{
	text_add(out, syntax == SYNTAX_JSON ? "\"" : " => ");
	add_part(out, syntax, name);
	text_add(out, remark);
	if (source && source->file) {
		text_add(out, " at ");
		add_part(out, syntax, source->file);
		text_add_char(out, ':');
		add_decimal(out, source->line);
	}
	text_add(out, syntax == SYNTAX_JSON ? "\"," : "\n");
}

static void add_frames_at(struct text *out, enum syntax syntax, const struct address_name *name)
{
	const struct source_frame *frames = name->frames.items;
	size_t count = name->frames.count;

	for (size_t i = 0; i + 1 < count; i++)
		add_frame(out, syntax, frames[i].function ?: "?", " (inlined)", &frames[i]);
	add_frame(out, syntax, name->text, "", count ? &frames[count - 1] : NULL);
}

/* The trap comes after the instruction, so the line is that of the byte before. */
void add_writer(struct text *out, struct address_printer *printer, const struct hit *hit)
{
	const struct address_name *name = look_up(printer, hit, hit->caller, ADDRESS_RETURN);
	const struct source_frame *source =
		name->frames.count && name->frames.items->file ? name->frames.items : NULL;
	const bool is_json = printer->syntax == SYNTAX_JSON;
	const size_t skipped = name->function ? strlen(name->function) : 0;

	text_add(out, is_json ? "\"site\":\"" : "");
	add_escaped(out, printer->syntax, name->text,
		    is_json ? skipped + strcspn(name->text + skipped, "/ ") : name->length);
	if (is_json) {
		text_add_char(out, '"');
		add_json_member_if_set(out, "module", name->image);
	}
	if (!source)
		return;
	text_add(out, is_json ? ",\"source\":\"" : " at ");
	add_part(out, printer->syntax, source->file);
	text_add_char(out, ':');
	add_decimal(out, source->line);
	text_add(out, is_json ? "\"" : "");
}

void add_stack(struct text *out, struct address_printer *printer, const struct hit *hit,
	       enum stack_kind kind)
{
	const struct call_stack *stack = stack_of(hit, kind);
	enum syntax syntax = printer->syntax;

	if (stack->status != DATUM_OK && stack->status != DATUM_CUT) {
		if (syntax == SYNTAX_JSON)
			text_add(out, "null");
		else
			text_add(out, kind == STACK_USER ? " => (no user stack)\n"
							 : " => (no kernel stack)\n");
		return;
	}
	if (syntax == SYNTAX_JSON)
		text_add_char(out, '[');

	const uint32_t first = first_frame(printer, hit, stack);

	for (uint32_t i = first; i < stack->count; i++)
		add_frames_at(out, syntax, look_up_frame(printer, hit, stack, i));
	if (syntax == SYNTAX_JSON) {
		out->length -= stack->count > first; /* the last comma */
		text_add_char(out, ']');
		add_json_member_if_set(out, "user_stack_end", stack->cut_reason);
	} else if (stack->status == DATUM_CUT) {
		text_add(out, " => ...");
		if (stack->cut_reason)
			text_printf(out, " (%s)", stack->cut_reason);
		text_add_char(out, '\n');
	}
}

void add_folded_frame(struct text *out, const char *name, size_t length)
{
	for (const char *end = name + length;;) {
		const char *separator = memchr(name, ';', (size_t)(end - name));

		text_add_printable(out, name, (size_t)((separator ?: end) - name));
		if (!separator)
			break;
		text_add(out, "\\x3b");
		name = separator + 1;
	}
	text_add_char(out, ';');
}

static void add_folded_name(struct text *out, const char *name)
{
	add_folded_frame(out, name, strlen(name));
}

void add_folded_stack(struct text *out, struct address_printer *printer, const struct hit *hit,
		      enum stack_kind kind)
{
	const struct call_stack *stack = stack_of(hit, kind);

	if (stack->status != DATUM_OK && stack->status != DATUM_CUT) {
		add_folded_name(out, "[unknown]");
		return;
	}
	if (stack->status == DATUM_CUT)
		add_folded_name(out, "[truncated]");
	for (uint32_t i = stack->count, first = first_frame(printer, hit, stack); i-- > first;) {
		const struct address_name *name = look_up_frame(printer, hit, stack, i);

		add_folded_name(out, name->function ?: name->text);
		for (size_t outer = name->frames.count; outer > 1; outer--)
			add_folded_name(out, name->frames.items[outer - 2].function ?: "?");
	}
}
