#include "spec/dialect.h"

#include "spec/parser.h"

#define SPACES " \t\r\n"

bool dialect_read_short_line(struct arena *arena, const char *text, struct short_line *out)
{
	text += strspn(text, SPACES);
	if (!is_one_of(text[0], "pr") || text[1] != ':' || is_digit(text[2]))
		return false;
	size_t length = strcspn(text + 2, SPACES);
	char *word = arena_strndup(arena, text + 2, length), *colon = strchr(word, ':');

	*out = (struct short_line){.kind = text[0], .place = word, .values = text + 2 + length};
	if (strchr(word, '=') || colon == word)
		return false;
	if (colon && colon[1] != ':') {
		*colon = '\0';
		out->image = word;
		out->place = colon + 1;
	}
	return *out->place && !strchr(out->place, '/');
}

bool dialect_starts_with_value(const char *text)
{
	text += strspn(text, SPACES);
	size_t length = strcspn(text, SPACES);
	const char *equal_sign = memchr(text, '=', length);

	if (memmem(text, length, "operator", strlen("operator")) || starts_with(text, "%sdt_"))
		return false;
	return is_one_of(text[0], "$%+-@&(\\") || memmem(text, length, "->", 2) ||
	       (length && text[length - 1] == '-') || (length == 2 && starts_with(text, "if")) ||
	       (equal_sign && is_one_of(equal_sign[1], "$%+-@&(\\"));
}

static struct error *no_tracepoints(const char *what)
{
	return error_hint(error_usage("this is %s, and varsnoop does not probe tracepoints", what),
			  "probe the function that holds the tracepoint; -F GLOB lists functions");
}

/* f[MAXACTIVE][:[GROUP/]EVENT] SYMBOL[%return] VALUES, t[:...] TRACEPOINT and e[:...] EVENT */
static struct error *refuse_dynamic_event(const char *text)
{
	const char *label = text + 1 + (*text == 'f' ? strspn(text + 1, "0123456789") : 0);
	const char *rest = label + strcspn(label, SPACES), *place = rest + strspn(rest, SPACES);
	const char *suffix = memmem(place, strcspn(place, SPACES), "%return", strlen("%return"));

	if (!*place || (label != rest && (*label != ':' || !is_name_start(label[1]))) ||
	    memchr(label, '=', (size_t)(rest - label)) || dialect_starts_with_value(place))
		return NULL;
	if (*text != 'f')
		return no_tracepoints(*text == 't' ? "a tracepoint probe line"
						   : "an event probe line");
	struct error *error = error_usage("this is an fprobe line, which varsnoop does not take");

	/* As in the kernel, $retval alone makes it a return probe. */
	return error_hint(error, "write it as a kprobe_events line: '%c%s'",
			  !suffix && strstr(place, "$retval") ? 'r' : 'p', label);
}

/* bpftrace's PROVIDER:[IMAGE:]FUNC, up to a filter or a block. */
static struct error *refuse_provider(const char *text)
{
	static const struct {
		const char *name;
		bool is_user, is_return;
	} providers[] = {
		{"kprobe:", false, false},  {"kretprobe:", false, true}, {"kfunc:", false, false},
		{"kretfunc:", false, true}, {"fentry:", false, false},   {"fexit:", false, true},
		{"uprobe:", true, false},   {"uretprobe:", true, true},
	};

	if (starts_with(text, "tracepoint:") || starts_with(text, "rawtracepoint:"))
		return no_tracepoints("a probe of bpftrace");
	for (size_t i = 0; i < ARRAY_SIZE(providers); i++) {
		if (!starts_with(text, providers[i].name))
			continue;
		const char *name = text + strlen(providers[i].name);
		const char *suffix = providers[i].is_return ? "%return" : "";
		int length = (int)strcspn(name, SPACES "{"), image = (int)strcspn(name, ":");
		struct error *error = error_usage("this is a probe of bpftrace, not a spec");

		if (providers[i].is_user && image < length)
			return error_hint(error, "write -x %.*s '%.*s%s', with any values after it",
					  image, name, length - image - 1, name + image + 1,
					  suffix);
		return error_hint(error, "write '%.*s%s', with any values after it", length, name,
				  suffix);
	}
	return NULL;
}

struct error *dialect_refuse(const char *text)
{
	const char *start = text + strspn(text, SPACES);
	struct error *error = refuse_provider(start);

	if (!error && is_one_of(*start, "fte"))
		error = refuse_dynamic_event(start);
	return error_at(
		error, text,
		(struct span){(uint32_t)(start - text), (uint32_t)strcspn(start, ":" SPACES)});
}
