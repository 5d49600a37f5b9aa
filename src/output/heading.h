/* What a line of output says of its task and its time. */
#pragma once

#include "output/style.h"
#include "output/wall_clock.h"
#include "plan/hit.h"

enum {
	SECONDS_COLUMNS = 5,
	TEXT_TIME_DIGITS = 6,
};

#define TRACE_FILE_OPENING "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"
#define TRACE_FILE_CLOSING "]}\n"

struct task {
	uint32_t cpu, tid, pid;
	char comm[COMM_SIZE];
};

void add_spaces(struct text *out, size_t count);
/* Moves what was appended from `start` on to the right, so that it fills `columns`. */
void align_right(struct text *out, size_t start, size_t columns);
/* As ftrace has it: "             cat-162     [001] ". */
void make_text_task(struct text *out, const struct task *task);
/* The members, with a comma before and after. Gives whether the name had to be escaped. */
bool make_json_task(struct text *out, const struct task *task);
void add_microseconds(struct text *out, uint64_t ns);
/* The task and the time as an event has them, up to ": " or a comma. Gives what make_json_task()
 * does. */
bool add_heading(struct text *out, const struct output_style *style, struct wall_clock *clock,
		 const struct hit *hit, uint64_t time_ns);
/* The line which says that the last events of a call were lost. */
void add_overflow(struct text *out, const struct output_style *style, struct wall_clock *clock,
		  const struct hit *end, const char *function);
