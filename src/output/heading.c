#include "output/heading.h"

#include <inttypes.h>

#include "output/digits.h"

enum {
	COMM_COLUMNS = 16
};

void add_spaces(struct text *out, size_t count)
{
	memset(text_reserve(out, count), ' ', count);
	out->length += count;
}

void align_right(struct text *out, size_t start, size_t columns)
{
	size_t length = out->length - start, used = count_columns(out->data + start, length);

	if (used >= columns)
		return;
	add_spaces(out, columns - used);
	memmove(out->data + start + columns - used, out->data + start, length);
	memset(out->data + start, ' ', columns - used);
}

void make_text_task(struct text *out, const struct task *task)
{
	const size_t tid_columns = 7;
	const size_t start = out->length;

	add_escaped(out, SYNTAX_TEXT, task->comm, strnlen(task->comm, COMM_SIZE));
	align_right(out, start, COMM_COLUMNS);
	text_add_char(out, '-');
	size_t end = out->length + tid_columns;

	add_decimal(out, task->tid);
	add_spaces(out, end > out->length ? end - out->length : 0);
	text_add(out, task->cpu < 10 ? " [00" : task->cpu < 100 ? " [0" : " [");
	add_decimal(out, task->cpu);
	text_add(out, "] ");
}

bool make_json_task(struct text *out, const struct task *task)
{
	text_add(out, ",\"cpu\":");
	add_decimal(out, task->cpu);
	text_add(out, ",\"pid\":");
	add_decimal(out, task->pid);
	text_add(out, ",\"tid\":");
	add_decimal(out, task->tid);
	text_add(out, ",\"comm\":");
	bool escaped = add_quoted(out, SYNTAX_JSON, task->comm, strnlen(task->comm, COMM_SIZE));

	text_add_char(out, ',');
	return escaped;
}

void add_microseconds(struct text *out, uint64_t ns)
{
	add_decimal(out, ns / 1000);
	text_add_char(out, '.');
	put_fixed_digits(text_reserve(out, 3), (uint32_t)(ns % 1000), 3);
	out->length += 3;
}

bool add_heading(struct text *out, const struct output_style *style, struct wall_clock *clock,
		 const struct hit *hit, uint64_t time_ns)
{
	struct task task = {.cpu = hit->cpu, .tid = hit->tid, .pid = hit->pid};

	memcpy(task.comm, hit->comm, COMM_SIZE);
	if (style_syntax(style) == SYNTAX_JSON) {
		text_printf(out, ",\"time_ns\":%" PRIu64, time_ns);
		if (style->wall_clock) {
			text_add(out, ",\"wall_clock\":\"");
			add_wall_clock(out, clock, time_ns, 9);
			text_add_char(out, '"');
		}
		return make_json_task(out, &task);
	}
	make_text_task(out, &task);
	if (style->wall_clock)
		add_wall_clock(out, clock, time_ns, TEXT_TIME_DIGITS);
	else
		text_printf(out, "%*" PRIu64 ".%0*" PRIu64, SECONDS_COLUMNS,
			    (uint64_t)(time_ns / NS_PER_SECOND), TEXT_TIME_DIGITS,
			    (uint64_t)(time_ns % NS_PER_SECOND / 1000));
	text_add(out, ": ");
	return false;
}

void add_overflow(struct text *out, const struct output_style *style, struct wall_clock *clock,
		  const struct hit *end, const char *function)
{
	const bool is_json = style_syntax(style) == SYNTAX_JSON;

	text_add(out, is_json ? "{\"type\":\"overflow\"" : "");
	add_heading(out, style, clock, end, end->time_ns);
	if (is_json) {
		text_printf(out, "\"lost\":%" PRIu32, end->overflow);
		add_json_member(out, "function", function);
		text_add(out, "}\n");
		return;
	}
	add_name(out, function);
	text_printf(out, ": (overflow) the last %" PRIu32 " event%s of this call found no room\n",
		    end->overflow, plural(end->overflow));
}
