#include "resolve/abi_names.h"

#include <fnmatch.h>

#include "arch/architecture.h"
#include "kernel/constants.h"

/* The patterns are fnmatch()'s extended ones. Where numbers share names, as AT_'s do, no family is.
 */
static const struct family {
	const char *prefix;
	const char *members; /* NULL: all with the prefix */
	const char *hidden;  /* masks, limits, second names, and another call's flags */
} families[] = {
	{"O_", "@(O_*|FASYNC)", "O_@(ACCMODE|NDELAY|TMPFILE_MASK)"},
	{"SIG", NULL, "SIG@(IOT|POLL|UNUSED)"},
	{"SA_", NULL, "SA_@(NOMASK|ONESHOT)"},
	{"AF_", NULL, "AF_@(LOCAL|FILE|ROUTE|MAX)"},
	{"SOCK_", NULL, NULL},
	{"MSG_", NULL, "MSG_TRYHARD"},
	{"IPPROTO_", NULL, "IPPROTO_@(HOPOPTS|MAX)"},
	{"ETH_P_", NULL, "ETH_P_802_3_MIN"},
	{"PROT_", NULL, NULL},
	{"MAP_", NULL, "MAP_@(TYPE|FILE|HUGE_SHIFT|HUGE_MASK)"},
	{"MADV_", NULL, NULL},
	{"CLONE_", NULL, "CLONE_ARGS_*"},
	{"MS_", NULL, "MS_@(ASYNC|INVALIDATE|SYNC|VERBOSE|RMT_MASK|MGC_MSK)"},
	{"S_I", NULL, "S_I@(FMT|RWX?)"},
	{"SEEK_", NULL, "SEEK_MAX"},
	{"RENAME_", NULL, NULL},
	{"FALLOC_FL_", NULL, NULL},
	{"IN_", NULL,
	 "IN_@(ALL_EVENTS|CLOSE|MOVE|CLOEXEC|NONBLOCK|CLASS*|MULTICAST|BADCLASS|EXPERIMENTAL|"
	 "LOOPBACK*)"},
	{"CAP_", NULL, "CAP_LAST_CAP"},
	{"RLIMIT_", NULL, NULL},
	{"CLOCK_", NULL, NULL},
	{"POLL", NULL, NULL},
	{"EPOLL", NULL, "EPOLL_*"},
	{"EPOLL_CTL_", NULL, NULL},
	{"SHUT_", NULL, NULL},
};

/* Names that are numbers in a field of several bits, or that stand for no bit at all. */
static const struct field {
	const char *family, *members;
	const char *mask, *shift; /* constants; with no mask, all bits */
	uint64_t bits;            /* the mask, where no header has one */
} fields[] = {
	{"O_", "O_@(RDONLY|WRONLY|RDWR)", .mask = "O_ACCMODE"},
	{"MAP_", "MAP_@(SHARED|PRIVATE|SHARED_VALIDATE|DROPPABLE)", .mask = "MAP_TYPE"},
	{"MAP_", "MAP_HUGE_*B", .mask = "MAP_HUGE_MASK", .shift = "MAP_HUGE_SHIFT"},
	{"MS_", "MS_MGC_VAL", .mask = "MS_MGC_MSK"},
	{"S_I", "S_IF!(MT)", .mask = "S_IFMT"},
	{"CLONE_", "SIG!(IOT|POLL|UNUSED)", .mask = "CSIGNAL"},
	{"SOCK_", "SOCK_!(CLOEXEC|NONBLOCK)", .bits = 0xf},
	{"PROT_", "PROT_NONE", .bits = UINT64_MAX},
};

static const struct constant *find_in(const struct constant *list, const char *name)
{
	for (; list->name; list++)
		if (equals(list->name, name))
			return list;
	return NULL;
}

/* The headers are the host's, so the architecture's own constants replace those that differ. */
static const struct constant *all_constants(void)
{
	static struct arena arena;
	static VECTOR(struct constant) all;
	static const struct architecture *listed_for;
	const struct constant *const lists[] = {uapi_constants, socket_constants};

	if (listed_for == arch)
		return all.items;
	listed_for = arch;
	all.count = 0;
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		for (const struct constant *known = lists[i]; known->name; known++) {
			const struct constant *own = find_in(arch->constants, known->name);

			if (own || !find_in(architecture_of_host()->constants, known->name))
				vector_push(&arena, &all, own ? *own : *known);
		}
	}
	for (const struct constant *own = arch->constants; own->name; own++)
		if (!find_in(uapi_constants, own->name))
			vector_push(&arena, &all, *own);
	vector_push(&arena, &all, (struct constant){0});
	return all.items;
}

#define for_each_constant(each)                                                                    \
	for (const struct constant *(each) = all_constants(); (each)->name; (each)++)

/* A flag in the top bit of an int, such as MS_NOUSER, has no sign. */
static uint64_t as_bits(long long value)
{
	return value < 0 && value >= INT32_MIN ? (uint32_t)value : (uint64_t)value;
}

bool abi_constant(const char *name, int64_t *value)
{
	const struct constant *known = find_in(all_constants(), name);

	if (known)
		*value = known->value;
	return known;
}

static bool matches(const char *pattern, const char *name)
{
	return pattern && fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

static uint64_t mask_of(const struct field *field)
{
	int64_t mask = (int64_t)field->bits, shift = 0;

	if (field->mask)
		abi_constant(field->mask, &mask);
	if (field->shift)
		abi_constant(field->shift, &shift);
	return (uint64_t)mask << shift;
}

static const struct field *field_of(const struct family *family, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		if (equals(fields[i].family, family->prefix) && matches(fields[i].members, name))
			return &fields[i];
	}
	return NULL;
}

/* Fields and names of several bits, such as O_SYNC, go before the single bits. */
static void add_members(const struct family *family, bool are_wide, struct arena *arena,
			flag_vector *flags)
{
	for_each_constant(known) {
		const struct field *field = field_of(family, known->name);
		const uint64_t value = as_bits(known->value), mask = field ? mask_of(field) : value;
		const bool is_member = family->members ? matches(family->members, known->name)
						       : starts_with(known->name, family->prefix);

		if ((field || (is_member && !matches(family->hidden, known->name))) &&
		    are_wide == (__builtin_popcountll(mask) > 1))
			vector_push(arena, flags, (struct plan_flag){known->name, value, mask});
	}
}

bool abi_family(const char *prefix, struct arena *arena, flag_vector *flags)
{
	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		if (equals(families[i].prefix, prefix)) {
			add_members(&families[i], true, arena, flags);
			add_members(&families[i], false, arena, flags);
			return true;
		}
	}
	return false;
}

bool abi_has_only_constants(const char *prefix)
{
	return matches("@(AT|F|SO|SOL|PR|FUTEX|PTRACE)_", prefix);
}

void abi_prefixes(struct arena *arena, string_vector *prefixes)
{
	for (size_t i = 0; i < ARRAY_SIZE(families); i++)
		vector_push(arena, prefixes, families[i].prefix);
}

void abi_constant_names(struct arena *arena, string_vector *names)
{
	for_each_constant(known)
		vector_push(arena, names, known->name);
}
