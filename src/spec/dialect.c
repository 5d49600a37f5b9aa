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

/* The place in X[MAXACTIVE][:[GROUP/]EVENT] PLACE VALUES, or NULL. `*label` is what follows X. */
static const char *dynamic_event_place(const char *text, const char **label)
{
	*label = text + 1 + (*text == 'f' ? strspn(text + 1, "0123456789") : 0);

	const char *rest = *label + strcspn(*label, SPACES), *place = rest + strspn(rest, SPACES);

	if (!*place || (*label != rest && (**label != ':' || !is_name_start((*label)[1]))) ||
	    memchr(*label, '=', (size_t)(rest - *label)) || dialect_starts_with_value(place))
		return NULL;
	return place;
}

/* "GROUP:EVENT=" for ":GROUP/EVENT". With no EVENT it is the tracepoint's name. */
static const char *event_prefix(struct arena *arena, const char *label, const char *place)
{
	if (*label != ':')
		return "";

	char *name = arena_strndup(arena, label + 1, strcspn(label + 1, SPACES));
	char *slash = strpbrk(name, "/.");

	if (slash)
		*slash = ':';
	return arena_printf(arena, "%s%.*s=", name,
			    slash && !slash[1] ? (int)strcspn(place, SPACES) : 0, place);
}

const char *dialect_translate(struct arena *arena, const char *text)
{
	const char *label;

	text += strspn(text, SPACES);

	const char *place = is_one_of(*text, "ft") ? dynamic_event_place(text, &label) : NULL;

	if (!place)
		return NULL;
	if (*text == 't')
		return arena_printf(arena, "%stp:%s", event_prefix(arena, label, place), place);
	/* As in the kernel, $retval alone makes it a return probe. */
	if (strstr(place, "$retval") ||
	    memmem(place, strcspn(place, SPACES), "%return", strlen("%return")))
		return arena_printf(arena, "r%s", text + 1);
	return arena_printf(arena, "p%s", label);
}

static struct error *refuse_event_probe(const char *text)
{
	const char *label, *place = dynamic_event_place(text, &label);

	if (!place)
		return NULL;

	const int system = (int)strcspn(place, "./" SPACES), length = (int)strcspn(place, SPACES);
	const int name = system < length ? system + 1 : 0;

	return error_hint(error_usage("this is an event probe line, which reads the fields of a "
				      "formatted event, and only tracefs has those"),
			  "probe the tracepoint itself; -V tp:%.*s shows its parameters",
			  length - name, place + name);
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
		return error_hint(error_usage("this is a probe of bpftrace, not a spec"),
				  "write 'tp%.*s', with any values after it",
				  (int)strcspn(strchr(text, ':'), SPACES "{"), strchr(text, ':'));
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

	if (!error && *start == 'e')
		error = refuse_event_probe(start);
	return error_at(
		error, text,
		(struct span){(uint32_t)(start - text), (uint32_t)strcspn(start, ":" SPACES)});
}
