#include "spec/point.h"

#include "spec/fetch.h"
#include "spec/point_text.h"

#define DELIMITERS ":@+%"

bool is_source_name(const char *name)
{
	static const char *const endings[] = {
		".c",   ".h",  ".S",   ".s",   ".C",   ".cc", ".cpp", ".cxx",
		".c++", ".hh", ".hpp", ".hxx", ".inc", ".rs", ".go",  ".zig",
	};

	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		if (ends_with(name, endings[i]))
			return true;
	return false;
}

static struct span take_part(const struct point_text *text, struct parser *cursor)
{
	uint32_t start = cursor->at;

	cursor->at = point_text_find(text, start, DELIMITERS);
	return parser_since(cursor, start);
}

static void set_name(const struct point_text *text, struct span span, struct point *point)
{
	point->name_span = span;
	point->is_glob = point_text_is_glob(text, span);
	point->name = point_text_unquote(text, span, point->is_glob);
}

/* Whether the ":" at `at` comes before a name, and not a line. A file may start with a digit. */
static bool precedes_name(const struct point_text *text, uint32_t at)
{
	const char *next = text->mask + at + 1;

	if (text->mask[at] != ':' || !*next || is_one_of(*next, "-+:%"))
		return false;
	return !is_digit(*next) || next[strcspn(next, DELIMITERS ".")] == '.';
}

/* [MODULE:]NAME, where NAME may be empty and may have a default version, as in f@@V2. */
static struct error *take_name(const struct point_text *text, struct parser *cursor,
			       struct point *point)
{
	struct span span = take_part(text, cursor);

	set_name(text, span, point);
	if (span.length && precedes_name(text, cursor->at)) {
		point->module = point->name;
		if (!*point->module || point->is_glob)
			return error_hint(
				parser_error(cursor, span, "this is not a module's name"),
				cursor->text[cursor->at + 1] == '*'
					? "name one module; for the lines of several functions, "
					  "write GLOB@SRC:*"
					: "name one module, or leave it out to search them all");
		if (is_source_name(point->module))
			return error_hint(parser_error(cursor, span, "a source file takes a line"),
					  "write SRC:LINE, or FUNC@SRC for a function in it");
		cursor->at++;
		span = take_part(text, cursor);
	}
	if (span.length && starts_with(text->mask + cursor->at, "@@")) {
		cursor->at += 2;
		take_part(text, cursor);
		span = parser_since(cursor, span.start);
	}
	set_name(text, span, point);
	return NULL;
}

static struct error *take_line(struct parser *cursor, uint32_t *line)
{
	uint32_t start = cursor->at;
	char *end;

	if (!is_digit(parser_peek(cursor)))
		return parser_expected(cursor, "a line number");
	const char *word = parser_word(cursor);
	unsigned long long number = strtoull(word, &end, 10);

	if (*end)
		return error_hint(parser_error(cursor, parser_since(cursor, start),
					       "'%s' is not a line number", word),
				  "write FUNC:LINE in decimal, FUNC+OFFSET, or 'p PATH:OFFSET'");
	if (number > INT32_MAX)
		return parser_error(cursor, parser_since(cursor, start),
				    "the line number is above the limit of %d", INT32_MAX);
	*line = (uint32_t)number;
	return NULL;
}

static struct error *take_file(const struct point_text *text, struct parser *cursor,
			       struct point *point, struct span *span)
{
	*span = take_part(text, cursor);
	point->file = point_text_unquote(text, *span, false);
	if (!*point->file)
		return parser_error(cursor, parser_since(cursor, span->start - 1),
				    "expected a source file after '@'");
	return NULL;
}

static struct error *take_return(struct parser *cursor, struct point *point)
{
	uint32_t start = cursor->at++;
	const char *word = parser_word(cursor);

	point->is_return = true;
	if (equals(word, "return"))
		return NULL;
	if (equals(word, "write"))
		return error_hint(parser_error(cursor, parser_since(cursor, start),
					       "%%write is for a variable"),
				  "put @ before its name, and for a module's give -m");
	return error_hint(
		parser_error(cursor, parser_since(cursor, start), "unknown suffix '%%%s'", word),
		"did you mean '%%return'? a register needs a space before it");
}

/* @SRC, +OFFSET, :LINE and %return, in any order. */
static struct error *take_suffixes(const struct point_text *text, struct parser *cursor,
				   struct point *point, struct span *file_span)
{
	while (cursor->at < text->end) {
		char c = text->mask[cursor->at];

		if (c == '@' && !point->file) {
			cursor->at++;
			TRY(take_file(text, cursor, point, file_span));
		} else if (c == '+' && !point->has_offset) {
			cursor->at++;
			point->has_offset = true;
			TRY(error_hint(parser_number(cursor, "an offset", &point->offset),
				       "write FUNC+OFFSET, or \\+ for a + in a name"));
		} else if (c == ':' && cursor->text[cursor->at + 1] == '*' &&
			   !point->has_all_lines) {
			cursor->at += 2;
			point->has_all_lines = true;
		} else if (c == ':' && !point->has_line) {
			cursor->at++;
			point->has_line = true;
			TRY(take_line(cursor, &point->line));
		} else if (c == '%' && !point->is_return) {
			TRY(take_return(cursor, point));
		} else {
			return error_hint(parser_expected(cursor, "a space after the point"),
					  "a point takes @SRC, and one of +OFFSET, :LINE, ;PATTERN "
					  "and %%return");
		}
	}
	return NULL;
}

static struct error *check_suffixes(const struct parser *parser, struct point *point)
{
	if (point->is_return && point->has_line && point->line == 0)
		point->has_line = false;
	if (point->has_offset + point->has_line + point->has_all_lines + !!point->pattern > 1)
		return parser_error(parser, point->span,
				    "a point takes only one of +OFFSET, :LINE and ;PATTERN");
	if (point->is_return && (point->has_line || point->has_all_lines || point->pattern))
		return error_hint(parser_error(parser, point->span,
					       "a return probe is on a whole function, not a line"),
				  "write FUNC%%return, or probe the line without it");
	return NULL;
}

static void add_reading(struct point_readings *readings, const struct point *point)
{
	readings->points[readings->count++] = *point;
}

static struct point as_source(const struct point_text *text, struct point point, struct span span)
{
	point.kind = POINT_SOURCE;
	point.file = point_text_unquote(text, span, false);
	point.name = NULL;
	point.name_span = span;
	point.is_glob = false;
	return point;
}

/* NAME with no @SRC is a function, or a file if `may_be_file`. */
static void read_name(const struct point_text *text, const struct point *point, bool may_be_file,
		      struct point_readings *readings)
{
	struct point source = as_source(text, *point, point->name_span);

	if (may_be_file && is_source_name(source.file)) {
		add_reading(readings, &source);
		if (!strchr(source.file, '/'))
			add_reading(readings, point);
		return;
	}
	add_reading(readings, point);
	if (may_be_file && !point->is_glob && strpbrk(source.file, "./"))
		add_reading(readings, &source);
}

/* What follows "@" is a file, or a symbol's version. */
static void read_name_at_file(const struct point_text *text, const struct point *point,
			      struct span file_span, struct point_readings *readings)
{
	struct span name = point->name_span;

	if (name.start + name.length + 1 == file_span.start && !strchr(point->file, '/') &&
	    !is_source_name(point->file)) {
		struct point versioned = *point;

		versioned.file = NULL;
		set_name(text, span_between(name.start, file_span.start + file_span.length),
			 &versioned);
		add_reading(readings, &versioned);
	}
	add_reading(readings, point);
}

static struct error *read_point(const struct point_text *text, const struct point *point,
				struct span file_span, bool may_be_file,
				struct point_readings *readings)
{
	if (!*point->name) {
		if (!point->file || !may_be_file)
			return parser_error(text->parser, point->span,
					    "the point names no function");
		readings->points[readings->count++] = as_source(text, *point, file_span);
	} else if (point->file) {
		read_name_at_file(text, point, file_span, readings);
	} else if (!may_be_file && strchr(point->name, '/') && is_source_name(point->name)) {
		return error_hint(parser_error(text->parser, point->span,
					       "a source file needs :LINE or ;PATTERN"),
				  "for a function in it, write FUNC@SRC");
	} else {
		read_name(text, point, may_be_file, readings);
	}
	return NULL;
}

static struct error *read_function(const struct point_text *text, struct parser cursor,
				   struct point point, struct point_readings *readings)
{
	struct span file_span = {0};

	TRY(take_name(text, &cursor, &point));
	TRY(take_suffixes(text, &cursor, &point, &file_span));
	TRY(check_suffixes(&cursor, &point));
	return read_point(text, &point, file_span, point.has_line || point.pattern, readings);
}

static struct error *expect_end(const struct point_text *text, const struct parser *cursor,
				const char *what)
{
	return cursor->at == text->end && !text->pattern ? NULL : parser_expected(cursor, what);
}

static struct error *read_address(const struct point_text *text, struct parser cursor,
				  struct point point, struct point_readings *readings)
{
	point.kind = POINT_ADDRESS;
	TRY(parser_number(&cursor, "an address", &point.offset));
	point.name_span = parser_since(&cursor, text->start);
	if (parser_peek(&cursor) == '%')
		TRY(take_return(&cursor, &point));
	TRY(expect_end(text, &cursor, "a space after the address"));
	add_reading(readings, &point);
	return NULL;
}

static struct error *read_sdt(const struct point_text *text, struct parser cursor,
			      struct point point, struct point_readings *readings)
{
	parser_accept(&cursor, "%");
	parser_accept(&cursor, "sdt_");
	point.kind = POINT_SDT;
	point.provider = point_text_unquote(text, take_part(text, &cursor), false);
	if (parser_accept(&cursor, ":"))
		set_name(text, take_part(text, &cursor), &point);
	if (!*point.provider || !point.name || !*point.name)
		return error_hint(parser_error(&cursor, point.span,
					       "a USDT probe is written sdt_PROVIDER:NAME"),
				  "-x PATH -F lists the probes of a program");
	TRY(expect_end(text, &cursor, "a space after the USDT probe"));
	add_reading(readings, &point);
	return NULL;
}

/* syscalls:sys_enter_NAME and syscalls:sys_exit_NAME are sys_NAME and its return. */
static struct error *read_syscall_event(struct parser *cursor, struct point *point)
{
	point->is_return = starts_with(point->name, "sys_exit_");
	if (!point->is_return && !starts_with(point->name, "sys_enter_"))
		return error_hint(
			parser_error(cursor, point->name_span,
				     "this is neither the entry nor the exit of a system call"),
			"write syscalls:sys_enter_NAME or syscalls:sys_exit_NAME, where NAME may "
			"be a glob");
	point->kind = POINT_FUNCTION;
	point->is_syscall_event = true;
	point->provider = NULL;
	point->name =
		arena_printf(cursor->arena, "sys%s", strchr(point->name + strlen("sys_"), '_'));
	return NULL;
}

static struct error *read_tracepoint(const struct point_text *text, struct parser cursor,
				     struct point point, struct point_readings *readings)
{
	parser_accept(&cursor, "tp:");
	point.kind = POINT_TRACEPOINT;
	set_name(text, take_part(text, &cursor), &point);
	if (precedes_name(text, cursor.at)) {
		const bool is_glob = point.is_glob;

		point.provider = point.name;
		cursor.at++;
		set_name(text, take_part(text, &cursor), &point);
		point.is_glob |= is_glob;
	}
	TRY(error_hint(expect_end(text, &cursor, "a space after the tracepoint"),
		       "a tracepoint has no return, lines or offsets"));
	if (same_text(point.provider, "syscalls"))
		TRY(read_syscall_event(&cursor, &point));
	add_reading(readings, &point);
	return NULL;
}

static struct error *read_watch(const struct point_text *text, struct parser cursor,
				struct point point, struct point_readings *readings)
{
	struct spec_value value = {0};

	point.kind = POINT_WATCH;
	TRY(parse_typed_fetch(&cursor, &value));
	point.watched = value.fetch;
	point.name_span = parser_since(&cursor, text->start);
	point.name = parser_copy(&cursor, point.name_span);
	if (value.show.kind != SHOW_DEFAULT)
		return error_hint(parser_error(&cursor, value.show.span, "a point takes no :TYPE"),
				  "give it to the values, as in $new:s32");
	if (parser_accept(&cursor, "/")) {
		TRY(parser_number(&cursor, "the bytes to watch", &point.offset));
		if (!point.offset)
			return parser_error(&cursor, point.span,
					    "a watchpoint covers 1 to 8 bytes");
	}
	if (!parser_accept(&cursor, "%write"))
		return error_hint(parser_expected(&cursor, "%write"),
				  "a watched variable is written @NAME[.MEMBER][/BYTES]%%write");
	TRY(expect_end(text, &cursor, "a space after %write"));
	add_reading(readings, &point);
	return NULL;
}

/* PATH:OFFSET, then %return and (SEMAPHORE) in either order. */
static struct error *read_file_offset(const struct point_text *text, struct parser cursor,
				      struct point point, struct point_readings *readings)
{
	const char *colon = strrchr(text->mask + text->start, ':');

	point.kind = POINT_FILE_OFFSET;
	cursor.at = colon ? (uint32_t)(colon - text->mask) : text->end;
	point.name_span = parser_since(&cursor, text->start);
	point.name = point_text_unquote(text, point.name_span, false);
	if (!*point.name)
		return parser_error(&cursor, point.span, "expected a path before the offset");
	parser_accept(&cursor, ":");
	TRY(error_hint(parser_number(&cursor, "PATH:OFFSET", &point.offset),
		       "to probe a function by name, use -x PATH FUNC"));
	if (parser_peek(&cursor) == '%')
		TRY(take_return(&cursor, &point));
	if (parser_peek(&cursor) == '(') {
		parser_open(&cursor);
		TRY(parser_number(&cursor, "the offset of a semaphore", &point.semaphore));
		TRY(parser_close(&cursor, ")"));
	}
	if (parser_peek(&cursor) == '%')
		TRY(take_return(&cursor, &point));
	TRY(expect_end(text, &cursor, "a space after PATH:OFFSET"));
	add_reading(readings, &point);
	return NULL;
}

static struct error *parse_any(struct parser *parser, bool is_place,
			       struct point_readings *readings)
{
	struct parser cursor = *parser;
	struct point_text text;

	if (!parser_peek(parser) || is_space(parser_peek(parser)))
		return parser_expected(parser, "a function to probe");
	TRY(point_text_take(parser, &text));
	const char *mask = text.mask + text.start, *colon = strrchr(mask, ':');
	struct point point = {
		.span = parser_since(parser, text.start),
		.pattern = text.pattern,
	};

	readings->count = 0;
	if (!is_place && *mask == '@' && strchr(mask, '%')) {
		TRY(read_watch(&text, cursor, point, readings));
	} else if (is_place && (strchr(mask, '/') || (colon && is_digit(colon[1])))) {
		TRY(read_file_offset(&text, cursor, point, readings));
	} else if (starts_with(mask, "0x") || starts_with(mask, "0X") ||
		   (is_place && !colon && is_digit(*mask))) {
		TRY(read_address(&text, cursor, point, readings));
	} else if (!is_place && *mask == '%' && !equals(mask, "%return")) {
		TRY(read_sdt(&text, cursor, point, readings));
	} else if (!is_place && starts_with(mask, "sdt_") &&
		   precedes_name(&text, point_text_find(&text, text.start, DELIMITERS))) {
		TRY(read_sdt(&text, cursor, point, readings));
		error_destroy(read_function(&text, cursor, point, readings));
	} else if (!is_place && (starts_with(mask, "tp:") || starts_with(mask, "syscalls:")) &&
		   precedes_name(&text, point_text_find(&text, text.start, DELIMITERS))) {
		TRY(read_tracepoint(&text, cursor, point, readings));
	} else {
		TRY(read_function(&text, cursor, point, readings));
	}
	return NULL;
}

struct error *parse_point(struct parser *parser, struct point_readings *readings)
{
	return parse_any(parser, false, readings);
}

struct error *parse_place(struct parser *parser, bool is_return, struct point_readings *readings)
{
	TRY(parse_any(parser, true, readings));
	struct point *point = &readings->points[0];

	if (point->pattern || point->has_line || point->has_all_lines || point->file)
		return error_hint(parser_error(parser, point->span,
					       "a kprobe_events line cannot name source"),
				  "leave out its first word, and write [EVENT=]FUNC@SRC");
	point->is_return |= is_return;
	readings->count = 1;
	return NULL;
}

/* :FIRST[+COUNT|-LAST] */
static struct error *take_range(struct parser *cursor, struct line_range *range)
{
	uint32_t start = cursor->at, count = 0;

	range->point.has_line = true;
	TRY(take_line(cursor, &range->point.line));
	if (parser_accept(cursor, "-")) {
		TRY(take_line(cursor, &range->last));
		count = range->last >= range->point.line;
	} else if (parser_accept(cursor, "+")) {
		TRY(take_line(cursor, &count));
		range->last = range->point.line + count - 1;
	} else {
		return NULL;
	}
	if (!count)
		return error_hint(parser_error(cursor, parser_since(cursor, start),
					       "the range holds no line"),
				  "write FIRST-LAST or FIRST+COUNT");
	return NULL;
}

struct error *line_range_parse(struct arena *arena, const char *text, const struct line_range **out)
{
	struct parser parser = {.arena = arena, .text = arena_strdup(arena, text)};
	struct line_range range = {.text = parser.text, .last = UINT32_MAX};
	struct point_readings readings = {0};
	struct span file_span = {0};
	struct point_text marked;

	TRY(parser_check_text(&parser));
	parser_skip_space(&parser);
	TRY(point_text_take(&parser, &marked));
	range.point.span = parser_since(&parser, marked.start);
	parser.at = marked.start;
	TRY(take_name(&marked, &parser, &range.point));
	if (parser_accept(&parser, "@"))
		TRY(take_file(&marked, &parser, &range.point, &file_span));
	if (parser_accept(&parser, ":"))
		TRY(take_range(&parser, &range));
	if (!range.point.file && parser_accept(&parser, "@"))
		TRY(take_file(&marked, &parser, &range.point, &file_span));
	parser_skip_space(&parser);
	if (parser_peek(&parser))
		return error_hint(parser_expected(&parser, "the end of the range"),
				  "write FUNC[@SRC] or SRC, then :FIRST, :FIRST-LAST or "
				  ":FIRST+COUNT");
	TRY(read_point(&marked, &range.point, file_span, true, &readings));
	while (readings.count) {
		range.point = readings.points[--readings.count];
		range.alternative = arena_copy(arena, &range, sizeof(range));
	}
	*out = range.alternative;
	return NULL;
}
