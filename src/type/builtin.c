#include "type/builtin.h"

enum word {
	WORD_SIGNED,
	WORD_UNSIGNED,
	WORD_CHAR,
	WORD_SHORT,
	WORD_INT,
	WORD_LONG,
	WORD_COUNT
};

static const char *const words[WORD_COUNT] = {"signed", "unsigned", "char", "short", "int", "long"};

static const struct {
	const char *names, *target; /* each name has a space on either side */
} typedefs[] = {
	{" u8 __u8 uint8_t ", "unsigned char"},
	{" s8 __s8 int8_t ", "signed char"},
	{" u16 __u16 uint16_t __be16 __le16 ", "unsigned short"},
	{" s16 __s16 int16_t ", "short"},
	{" u32 __u32 uint32_t __be32 __le32 uid_t gid_t ", "unsigned int"},
	{" s32 __s32 int32_t pid_t ", "int"},
	{" u64 __u64 uint64_t __be64 __le64 size_t uintptr_t ", "unsigned long"},
	{" s64 __s64 int64_t ssize_t intptr_t ptrdiff_t off_t loff_t ", "long"},
};

static const struct type others[] = {
	{.kind = TYPE_BOOL, .name = "bool", .size = 1},
	{.kind = TYPE_BOOL, .name = "_Bool", .size = 1},
	{.kind = TYPE_FLOAT, .name = "float", .size = 4, .is_signed = true},
	{.kind = TYPE_FLOAT, .name = "double", .size = 8, .is_signed = true},
	{.kind = TYPE_FLOAT, .name = "long double", .size = 16, .is_signed = true},
};

static bool count_words(const char *name, size_t counts[WORD_COUNT])
{
	while (*name) {
		size_t length = strcspn(name, " "), word = 0;

		while (word < WORD_COUNT &&
		       (strlen(words[word]) != length || !starts_with(name, words[word])))
			word++;
		if (word == WORD_COUNT)
			return false;
		counts[word]++;
		name += length + strspn(name + length, " ");
	}
	return true;
}

/* C takes the words of an integer type in any order: "long unsigned int". */
static const struct type *integer(struct arena *arena, const char *name)
{
	size_t counts[WORD_COUNT] = {0};

	if (!*name || !count_words(name, counts))
		return NULL;
	if (counts[WORD_SIGNED] + counts[WORD_UNSIGNED] > 1 || counts[WORD_LONG] > 2 ||
	    counts[WORD_CHAR] + counts[WORD_INT] > 1 ||
	    counts[WORD_CHAR] + counts[WORD_SHORT] + (counts[WORD_LONG] > 0) > 1)
		return NULL;
	uint64_t size = counts[WORD_CHAR] ? 1 : counts[WORD_SHORT] ? 2 : counts[WORD_LONG] ? 8 : 4;

	return arena_new(arena, struct type, .kind = TYPE_INTEGER,
			 .name = arena_strdup(arena, name), .size = size,
			 .is_signed = !counts[WORD_UNSIGNED], .is_char = size == 1);
}

const struct type *type_builtin(struct arena *arena, const char *name)
{
	if (equals(name, type_void.name))
		return &type_void;
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (equals(name, others[i].name))
			return &others[i];
	const char *spaced = arena_printf(arena, " %s ", name);

	for (size_t i = 0; i < ARRAY_SIZE(typedefs) && !strchr(name, ' '); i++)
		if (strstr(typedefs[i].names, spaced))
			return arena_new(arena, struct type, .kind = TYPE_TYPEDEF,
					 .name = arena_strdup(arena, name),
					 .target = integer(arena, typedefs[i].target));
	return integer(arena, name);
}

const struct type *type_integer(uint32_t bits, bool is_signed)
{
	static const struct type types[] = {
		{.kind = TYPE_INTEGER, .name = "unsigned int", .size = 4},
		{.kind = TYPE_INTEGER, .name = "int", .size = 4, .is_signed = true},
		{.kind = TYPE_INTEGER, .name = "unsigned long", .size = 8},
		{.kind = TYPE_INTEGER, .name = "long", .size = 8, .is_signed = true},
	};

	return &types[2 * (bits > 32) + is_signed];
}
