/*
 * Steps through every build of tests/fixtures/dwarf, stops at the points that src/dwarf gives for
 * each commented line, and compares the runs and values that it sees with the comment.
 */
#include <inttypes.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "arch/registers.h"
#include "base/file.h"
#include "dwarf_support.h"

#define FIXTURE_FOLDER "tests/fixtures/dwarf/"

struct expected_value {
	const char *name;
	uint64_t offset; /* into the variable */
	bool is_pointed_to, is_kept_by_gcc;
	u64_vector values;
};

struct expectation {
	const char *file;
	uint32_t line;
	size_t runs, seen;
	bool is_entry;
	code_point_vector points;
	VECTOR(struct expected_value) values;
};

struct stepper {
	struct debugged *file;
	pid_t pid;
	VECTOR(struct user_regs_struct) history;
	VECTOR(struct expectation) expectations;
	size_t faults;
};

static struct expected_value parse_value(struct arena *arena, char *text)
{
	struct expected_value value = {.is_pointed_to = text[0] == '*'};
	char *at = text + value.is_pointed_to;
	size_t length = strcspn(at, "+!=");

	value.name = arena_strndup(arena, at, length);
	at += length;
	if (*at == '+')
		value.offset = strtoull(at, &at, 10);
	value.is_kept_by_gcc = *at == '!';
	for (at += value.is_kept_by_gcc; *at;)
		vector_push(arena, &value.values, (uint64_t)strtoll(at + 1, &at, 10));
	return value;
}

static void find_entries(struct debugged *file, const char *source, struct expectation *expectation)
{
	const char *end = strchr(source, '('), *start = end;

	while (start[-1] != ' ')
		start--;
	const struct function *function =
		debugged_function(file, arena_strndup(&file->arena, start, (size_t)(end - start)));

	assert_int_equal(function->line, expectation->line);
	assert_true(source_path_matches(function->file, expectation->file));
	vector_for_each(instance, &function->instances) {
		struct code_point point;

		dwarf_must(debug_info_entry_point(file->info, *instance, &point));
		if (!(*instance)->is_fragment)
			vector_push(&file->arena, &expectation->points, point);
	}
}

static void parse_line(struct stepper *stepper, const char *name, uint32_t line, char *source)
{
	struct debugged *file = stepper->file;
	char *comment = strstr(source, "/* runs ") ?: strstr(source, "/* enters "), *rest;

	if (!comment)
		return;
	struct expectation expectation = {name, line,
					  .is_entry = starts_with(comment, "/* enters")};

	expectation.runs = strtoul(strpbrk(comment, "0123456789"), &rest, 10);
	for (char *word; (word = strsep(&rest, " "));)
		if (strchr(word, '='))
			vector_push(&file->arena, &expectation.values,
				    parse_value(&file->arena, word));
	if (expectation.is_entry)
		find_entries(file, source, &expectation);
	else
		dwarf_must(debug_info_find_lines(file->info, NULL, name, line, line, &file->arena,
						 &expectation.points));
	vector_push(&file->arena, &stepper->expectations, expectation);
}

static void parse_source(struct stepper *stepper, const char *name)
{
	struct arena *arena = &stepper->file->arena;
	CLEANUP_TEXT struct text source = {0};
	uint32_t number = 1;

	dwarf_must(file_read(arena_printf(arena, FIXTURE_FOLDER "%s", name), 1 << 20, &source));
	char *rest = arena_strdup(arena, text_string(&source));

	for (char *line; (line = strsep(&rest, "\n"));)
		parse_line(stepper, name, number++, line);
}

/* A user_regs_struct starts as a struct pt_regs does. */
static uint64_t register_in(const struct user_regs_struct *registers, uint64_t number)
{
	uint64_t value;

	memcpy(&value, (const char *)registers + register_offset(number), sizeof(value));
	return value;
}

static uint64_t peek(const struct stepper *stepper, uint64_t address)
{
	return (uint64_t)ptrace(PTRACE_PEEKDATA, stepper->pid, address, NULL);
}

static uint64_t evaluate(struct stepper *stepper, const struct user_regs_struct *registers,
			 const struct expr *expr);

static const struct user_regs_struct *registers_at_entry(struct stepper *stepper,
							 const struct user_regs_struct *now)
{
	const struct expr *frame;
	uint64_t entry;

	dwarf_must(debug_info_frame(stepper->file->info, now->rip, &entry, &frame));
	assert_non_null(frame);
	uint64_t stack = evaluate(stepper, now, frame);

	while (now->rip != entry || now->rsp != stack)
		assert_ptr_not_equal(now--, stepper->history.items);
	return now;
}

/* Given constants, the constructors of expressions compute. */
static uint64_t evaluate(struct stepper *stepper, const struct user_regs_struct *registers,
			 const struct expr *expr)
{
	struct arena *arena = &stepper->file->arena;

	if (expr->kind == EXPR_CONSTANT || expr->kind == EXPR_ADDRESS)
		return expr->number;
	if (expr->kind == EXPR_REGISTER)
		return register_in(registers, expr->number);
	if (expr->kind == EXPR_AT_ENTRY)
		return evaluate(stepper, registers_at_entry(stepper, registers), expr->left);
	if (expr->kind == EXPR_SELECT)
		return evaluate(stepper, registers,
				evaluate(stepper, registers, expr->condition) ? expr->left
									      : expr->right);
	const struct expr *left = expr_constant(arena, evaluate(stepper, registers, expr->left));

	if (expr->kind == EXPR_LOAD)
		return peek(stepper, left->number + expr->number) &
		       UINT64_MAX >> (64 - 8 * expr->size);
	if (expr->kind == EXPR_BITS)
		return expr_bits(arena, left, (uint32_t)expr->number, expr->size, expr->is_signed)
			->number;
	return expr_binary(arena, expr->kind, expr->is_signed, left,
			   expr_constant(arena, evaluate(stepper, registers, expr->right)))
		->number;
}

/* The word that starts `offset` bytes into the object or, if `follows`, into what it points to. */
static bool read_word(struct stepper *stepper, const struct location *location, uint64_t offset,
		      bool follows, uint64_t *word)
{
	if (location->kind == LOCATION_POINTS_TO)
		return follows &&
		       read_word(stepper, location->target, location->offset + offset, false, word);
	vector_for_each(piece, &location->pieces)
		if (piece->first_bit == 8 * offset)
			return read_word(stepper, &piece->location, 0, follows, word);
	if (!location->expr)
		return false;
	*word = evaluate(stepper, &stepper->history.items[stepper->history.count - 1],
			 location->expr);
	if (location->kind == LOCATION_MEMORY)
		*word = peek(stepper, *word + offset);
	if (follows)
		*word = peek(stepper, *word);
	return true;
}

static struct variable find_variable(struct debugged *file, const struct code_point *point,
				     const char *name)
{
	variable_vector variables = {0};
	struct variable global;

	dwarf_must(debug_info_variables(file->info, point, &file->arena, &variables));
	vector_for_each(variable, &variables)
		if (equals(variable->name, name))
			return *variable;
	dwarf_must(debug_info_global(file->info, point, name, &global));
	return global;
}

PRINTF_LIKE(3, 4)
static void report(struct stepper *stepper, const struct expectation *expectation,
		   const char *format, ...)
{
	va_list arguments;

	print_error("%s: %s:%" PRIu32 ": ", stepper->file->path, expectation->file,
		    expectation->line);
	va_start(arguments, format);
	vprint_error(format, arguments);
	va_end(arguments);
	stepper->faults++;
}

static bool must_be_available(const char *path, const struct expectation *expectation,
			      const struct expected_value *value)
{
	if (strstr(path, "_O0_"))
		return !expectation->is_entry;
	return value->is_kept_by_gcc && strstr(path, "gcc_O2_") && !strstr(path, "_lto") &&
	       !(value->is_pointed_to && strstr(path, "_split"));
}

static void check_value(struct stepper *stepper, const struct expectation *expectation,
			const struct code_point *point, const struct expected_value *value)
{
	struct variable variable = find_variable(stepper->file, point, value->name);
	uint64_t expected = value->values.items[expectation->seen % value->values.count], word;

	if (!variable.type ||
	    !read_word(stepper, &variable.location, value->offset, value->is_pointed_to, &word)) {
		if (must_be_available(stepper->file->path, expectation, value))
			report(stepper, expectation, "%s is unavailable\n", value->name);
		return;
	}
	uint64_t size = SMALLER(type_size(variable.type), sizeof(word));

	if ((word ^ expected) << (64 - 8 * size))
		report(stepper, expectation, "%s is %" PRId64 ", not %" PRId64 "\n", value->name,
		       word, expected);
}

static void check_step(struct stepper *stepper, uint64_t address)
{
	vector_for_each(expectation, &stepper->expectations) {
		vector_for_each(point, &expectation->points) {
			if (point->address != address)
				continue;
			vector_for_each(value, &expectation->values)
				check_value(stepper, expectation, point, value);
			expectation->seen++;
		}
	}
}

static void step_through(struct stepper *stepper)
{
	int status;

	stepper->pid = fork();
	assert_int_not_equal(stepper->pid, -1);
	if (!stepper->pid) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execl(stepper->file->path, "known", NULL);
		_exit(1);
	}
	while (waitpid(stepper->pid, &status, 0) > 0 && WIFSTOPPED(status)) {
		struct user_regs_struct registers;

		assert_int_equal(WSTOPSIG(status), SIGTRAP);
		assert_int_equal(ptrace(PTRACE_GETREGS, stepper->pid, NULL, &registers), 0);
		vector_push(&stepper->file->arena, &stepper->history, registers);
		check_step(stepper, registers.rip);
		assert_int_equal(ptrace(PTRACE_SINGLESTEP, stepper->pid, NULL, NULL), 0);
	}
	assert_int_equal(status, 0);
}

static size_t all_faults;

static void check_build(struct debugged *file)
{
	struct stepper stepper = {.file = file};

	parse_source(&stepper, "known.c");
	parse_source(&stepper, "known.h");
	parse_source(&stepper, "other.c");
	assert_in_range(stepper.expectations.count, 25, SIZE_MAX);
	step_through(&stepper);
	vector_for_each(expectation, &stepper.expectations)
		if (expectation->seen != expectation->runs)
			report(&stepper, expectation, "%zu events for %zu runs\n",
			       expectation->seen, expectation->runs);
	all_faults += stepper.faults;
}

static void each_run_is_one_event_with_the_right_values(void **state)
{
	(void)state;
	for_each_build("known", 32, check_build);
	assert_int_equal(all_faults, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_run_is_one_event_with_the_right_values),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
