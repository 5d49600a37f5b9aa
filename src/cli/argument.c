#include "cli/argument.h"

#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>

#include "attach/options.h"
#include "base/clock.h"
#include "base/suggest.h"
#include "base/units.h"

static bool is_made_of(const char *text, const char *characters)
{
	return *text && !text[strspn(text, characters)];
}

static struct error *check_range(const char *text, uint64_t number, uint64_t min, uint64_t max)
{
	if (number < min)
		return error_usage("%s is too small: the least is %" PRIu64, text, min);
	if (number > max)
		return error_usage("%s is too large: the limit is %" PRIu64, text, max);
	return NULL;
}

struct error *argument_number(const char *text, uint64_t min, uint64_t max, uint64_t *out)
{
	if (!is_made_of(text, "0123456789"))
		return error_usage("'%s' is not a whole number from %" PRIu64 " up", text, min);
	/* An overflow gives UINT64_MAX, which is thereby past the limit. */
	*out = strtoull(text, NULL, 10);
	return check_range(text, *out, min, SMALLER(max, INT64_MAX));
}

struct error *argument_size(const char *text, uint64_t min, uint64_t max, uint64_t *out)
{
	TRY(size_parse(text, out));
	return check_range(text, *out, min, max);
}

struct error *argument_duration(const char *text, uint64_t *nanoseconds)
{
	TRY(duration_parse(text, nanoseconds));
	if (*nanoseconds < NS_PER_MILLISECOND)
		return error_usage("%s is too short: the least is 1ms", text);
	if (*nanoseconds > INT64_MAX)
		return error_usage("%s is too long: the limit is 292 years", text);
	return NULL;
}

struct error *argument_percent(const char *text, double *out)
{
	char *end;

	*out = strtod(text, &end);
	if (!is_made_of(text, "0123456789.%") || (*end && !equals(end, "%")) || *out <= 0 ||
	    *out > 100.0 * TRACE_MAX_CPUS)
		return error_usage("'%s' is not a percentage above 0, such as 5 or 0.5", text);
	return NULL;
}

struct error *argument_choice(const char *text, const char *const *choices, unsigned *out)
{
	CLEANUP_ARENA struct arena arena = {0};
	string_vector known = {0};

	for (*out = 0; choices[*out]; ++*out) {
		if (equals(choices[*out], text))
			return NULL;
		vector_push(&arena, &known, choices[*out]);
	}
	struct error *error = error_usage("'%s' is not one of: %s", text,
					  string_vector_join(&arena, &known, ", ", known.count));
	const char *meant = suggest_among(text, &known);

	return meant ? error_hint(error, "did you mean '%s'?", meant) : error;
}

/* From the file alone: getpwnam() loads plug-ins, which a static program cannot. */
static bool find_user(const char *name, uid_t *out)
{
	FILE *users = fopen("/etc/passwd", "re");
	const struct passwd *user;

	if (!users)
		return false;
	while ((user = fgetpwent(users)) && !equals(user->pw_name, name))
		continue;
	if (user)
		*out = user->pw_uid;
	fclose(users);
	return user;
}

struct error *argument_user(const char *text, uid_t *out)
{
	uint64_t number = 0;

	if (is_made_of(text, "0123456789")) {
		TRY(argument_number(text, 0, UINT32_MAX - 1, &number));
		*out = (uid_t)number;
	} else if (!find_user(text, out)) {
		return error_hint(error_usage("there is no user '%s' in /etc/passwd", text),
				  "give the number instead, as in: -u \"$(id -u %s)\"", text);
	}
	return NULL;
}

/* A comma in brackets or quotes, as in container_of(), is part of its item. */
static size_t item_length(const char *text)
{
	const char *c = text;
	bool is_quoted = false;

	for (int depth = 0; *c && (*c != ',' || depth > 0 || is_quoted); c++) {
		is_quoted ^= *c == '"';
		depth += is_quoted ? 0 : (*c == '(') - (*c == ')');
	}
	return (size_t)(c - text);
}

struct error *argument_names(struct arena *arena, const char *text, string_vector *names)
{
	for (const char *rest = text;; rest++) {
		const size_t length = item_length(rest);

		if (!length)
			return error_usage("the list '%s' has an empty item", text);
		vector_push(arena, names, arena_strndup(arena, rest, length));
		rest += length;
		if (!*rest)
			return NULL;
	}
}

static bool has_pid(const pid_vector *pids, pid_t pid)
{
	vector_for_each(known, pids)
		if (*known == pid)
			return true;
	return false;
}

/* White space divides too, as that is what pidof and pgrep print. */
struct error *argument_pids(struct arena *arena, const char *text, pid_vector *pids)
{
	char *list = arena_strdup(arena, text);
	string_vector items = {0};

	for (char *space; (space = strpbrk(list, " \n"));)
		*space = ',';
	TRY(argument_names(arena, list, &items));
	vector_for_each(item, &items) {
		uint64_t pid = 0;

		TRY(argument_number(*item, 1, INT32_MAX, &pid));
		if (has_pid(pids, (pid_t)pid))
			continue;
		if (pids->count == TRACE_MAX_TASKS)
			return error_usage("there are more than the limit of %d", TRACE_MAX_TASKS);
		vector_push(arena, pids, (pid_t)pid);
	}
	return NULL;
}

struct error *argument_cpus(struct arena *arena, const char *text, cpu_vector *cpus)
{
	bool is_listed[TRACE_MAX_CPUS] = {0};
	string_vector items = {0};

	TRY(argument_names(arena, text, &items));
	vector_for_each(cpu, cpus)
		is_listed[*cpu] = true;
	vector_for_each(item, &items) {
		char *rest = arena_strdup(arena, *item);
		const char *from = strsep(&rest, "-");
		uint64_t first = 0, last = 0;

		TRY(argument_number(*from ? from : *item, 0, TRACE_MAX_CPUS - 1, &first));
		TRY(argument_number(rest ?: from, 0, TRACE_MAX_CPUS - 1, &last));
		if (last < first)
			return error_usage("the range %s runs backwards", *item);
		for (uint32_t cpu = (uint32_t)first; cpu <= last; is_listed[cpu++] = true)
			if (!is_listed[cpu])
				vector_push(arena, cpus, cpu);
	}
	return NULL;
}
