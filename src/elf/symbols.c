/*
 * Most runs look up a handful of symbols among 100,000, and an index costs as much as ten scans.
 * So the first few lookups of each kind scan the table, and the next one builds the index: a hash
 * of stems, or the symbols in address order. Both ways give the same answers.
 */
#include "elf/symbols.h"

enum {
	SCANS_BEFORE_INDEX = 10,
	RADIX_BITS = 11,
	BLOCK_SIZE = 32,
};

/* The first and the last symbol of a stem; NULL if it has none. */
struct stem_range {
	const struct symbol *first, *last;
};

struct symbol_index {
	unsigned name_scans, address_scans;
	struct stem_range scanned[SCANS_BEFORE_INDEX]; /* since a stem is often asked for again */
	/* Hash chains in table order. A link is a position in the table plus 1; 0 ends a chain. */
	uint32_t *buckets, *next;
	size_t bucket_mask;
	uint32_t *by_address; /* positions; table order breaks ties */
	uint64_t *reach;      /* by block of `by_address`: the highest end of a symbol so far */
};

static struct symbol_index *index_of(struct symbol_table *table)
{
	if (!table->index)
		table->index = xcalloc(1, sizeof(*table->index));
	return table->index;
}

void symbol_table_deinit(struct symbol_table *table)
{
	if (table->index) {
		free(table->index->buckets);
		free(table->index->next);
		free(table->index->by_address);
		free(table->index->reach);
		free(table->index);
	}
	table->index = NULL;
}

size_t symbol_stem_length(const char *name)
{
	return strcspn(name, ".@");
}

/* Hashes a stem by its length, start, middle and end, since many names share a start. */
static size_t hash_stem(const char *name, size_t length)
{
	const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
	uint64_t start = 0, middle = 0, end = 0;

	if (length >= sizeof(end)) {
		memcpy(&start, name, sizeof(start));
		memcpy(&middle, name + (length - sizeof(middle)) / 2, sizeof(middle));
		memcpy(&end, name + length - sizeof(end), sizeof(end));
	} else {
		for (size_t i = 0; i < length; i++)
			end = end << 8 | (uint8_t)name[i];
	}
	uint64_t hash = ((start + length) * golden_ratio + middle) * golden_ratio + end;

	return (hash ^ hash >> 32) * golden_ratio >> 32;
}

static void index_names(const struct symbol_table *table, struct symbol_index *index)
{
	size_t buckets = 1;

	while (buckets < table->count / 2)
		buckets *= 2;
	index->bucket_mask = buckets - 1;
	index->buckets = xcalloc(buckets, sizeof(*index->buckets));
	index->next = xcalloc(table->count, sizeof(*index->next));
	for (size_t i = table->count; i > 0; i--) {
		const char *name = table->items[i - 1].name;
		size_t bucket = hash_stem(name, symbol_stem_length(name)) & index->bucket_mask;

		index->next[i - 1] = index->buckets[bucket];
		index->buckets[bucket] = (uint32_t)i;
	}
}

/* A walk over the symbols of one stem, in table order. */
struct stem_walk {
	const struct symbol_table *table;
	const char *stem;
	size_t length;
	size_t link;      /* the next position to look at, plus 1; or 0 */
	size_t last_link; /* the last position to look at, plus 1, if there is no hash index */
};

static bool has_stem(const char *name, const char *stem, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if (name[i] != stem[i])
			return false;
	}
	return name[length] == '\0' || name[length] == '.' || name[length] == '@';
}

static struct stem_range scan_for_stem(const struct symbol_table *table, const char *stem,
				       size_t length)
{
	const struct symbol *first = NULL, *last = NULL, *end = table->items + table->count;
	const char letter = stem[0];

#pragma GCC unroll 4
	for (const struct symbol *symbol = table->items; symbol < end; symbol++) {
		if (symbol->name[0] == letter && has_stem(symbol->name, stem, length)) {
			first = first ?: symbol;
			last = symbol;
		}
	}
	return (struct stem_range){first, last};
}

/* NULL once the hash index answers instead. */
static const struct stem_range *range_of_stem(struct symbol_table *table, const char *stem,
					      size_t length)
{
	struct symbol_index *index = index_of(table);

	if (index->buckets)
		return NULL;
	for (const struct stem_range *range = index->scanned;
	     range < index->scanned + index->name_scans; range++) {
		if (range->first && has_stem(range->first->name, stem, length))
			return range;
	}
	if (index->name_scans == SCANS_BEFORE_INDEX) {
		index_names(table, index);
		return NULL;
	}
	if (table->count)
		index->scanned[index->name_scans] = scan_for_stem(table, stem, length);
	return &index->scanned[index->name_scans++];
}

static struct stem_walk stem_walk_start(struct symbol_table *table, const char *name)
{
	struct symbol_index *index = index_of(table);
	struct stem_walk walk = {.table = table, .stem = name, .length = symbol_stem_length(name)};
	const struct stem_range *range = range_of_stem(table, name, walk.length);

	if (!range) {
		walk.link = index->buckets[hash_stem(name, walk.length) & index->bucket_mask];
	} else if (range->first) {
		walk.link = (size_t)(range->first - table->items) + 1;
		walk.last_link = (size_t)(range->last - table->items) + 1;
	}
	return walk;
}

static const struct symbol *stem_walk_next(struct stem_walk *walk)
{
	const uint32_t *next = walk->table->index->next;

	while (walk->link) {
		const struct symbol *symbol = &walk->table->items[walk->link - 1];

		if (next)
			walk->link = next[walk->link - 1];
		else
			walk->link = walk->link < walk->last_link ? walk->link + 1 : 0;
		if (symbol->name[0] == walk->stem[0] &&
		    has_stem(symbol->name, walk->stem, walk->length))
			return symbol;
	}
	return NULL;
}

void symbol_table_find_stem(struct symbol_table *table, const char *name, struct arena *arena,
			    symbol_vector *found)
{
	struct stem_walk walk = stem_walk_start(table, name);

	for (const struct symbol *symbol; (symbol = stem_walk_next(&walk));)
		vector_push(arena, found, symbol);
}

static bool is_named(const struct symbol *symbol, const char *name)
{
	if (!starts_with(symbol->name, name))
		return false;
	const char *rest = symbol->name + strlen(name);

	return !*rest || starts_with(rest, "@@");
}

const struct symbol *symbol_table_find(struct symbol_table *table, const char *name)
{
	struct stem_walk walk = stem_walk_start(table, name);
	const struct symbol *symbol;

	do
		symbol = stem_walk_next(&walk);
	while (symbol && !is_named(symbol, name));
	return symbol;
}

size_t symbol_table_count(struct symbol_table *table, const char *name)
{
	struct stem_walk walk = stem_walk_start(table, name);
	size_t count = 0;

	for (const struct symbol *symbol; (symbol = stem_walk_next(&walk));)
		count += is_named(symbol, name);
	return count;
}

void symbol_table_find_each(struct symbol_table *table, const char *const *names, size_t count,
			    const struct symbol **found)
{
	/* For each of the first positions and each byte, the set of names that allow it there. */
	uint32_t allowed[8][256] = {0};

	for (size_t n = 0; n < count; n++) {
		size_t length = strlen(names[n]);

		found[n] = NULL;
		for (size_t at = 0; at < ARRAY_SIZE(allowed) && at <= length; at++)
			allowed[at][(uint8_t)names[n][at]] |= 1U << n;
	}

	const struct symbol *const end = table->count ? table->items + table->count : table->items;

	for (const struct symbol *symbol = table->items; symbol != end; symbol++) {
		const uint8_t *name = (const uint8_t *)symbol->name;
		uint32_t set = allowed[0][name[0]];

		if (__builtin_expect(!set, true))
			continue;
#pragma GCC unroll 8
		for (size_t at = 1; at < ARRAY_SIZE(allowed); at++) {
			if (!set || !name[at - 1])
				break;
			set &= allowed[at][name[at]];
		}
		for (; set; set &= set - 1) {
			int n = __builtin_ctz(set);

			if (!found[n] && equals(symbol->name, names[n]))
				found[n] = symbol;
		}
	}
}

/* A stable radix sort of positions by their symbols' addresses. */
static void sort_positions(const struct symbol *items, uint32_t *positions, size_t count)
{
	CLEANUP_FREE uint32_t *sorted = xcalloc(count, sizeof(*sorted));
	const uint64_t mask = (1 << RADIX_BITS) - 1;
	uint64_t varying = 0;

	for (size_t i = 1; i < count; i++)
		varying |= items[positions[i]].address ^ items[positions[0]].address;
	for (unsigned shift = 0; shift < 64; shift += RADIX_BITS) {
		uint32_t starts[(1 << RADIX_BITS) + 1] = {0};

		if (!(varying >> shift & mask))
			continue;
		for (size_t i = 0; i < count; i++)
			starts[(items[positions[i]].address >> shift & mask) + 1]++;
		for (size_t digit = 0; digit < mask; digit++)
			starts[digit + 1] += starts[digit];
		for (size_t i = 0; i < count; i++)
			sorted[starts[items[positions[i]].address >> shift & mask]++] =
				positions[i];
		memcpy(positions, sorted, count * sizeof(*sorted));
	}
}

/* Most of kallsyms is in order already: sort only what follows that part, and merge the two. */
static void index_addresses(const struct symbol_table *table, struct symbol_index *index)
{
	const struct symbol *items = table->items;
	size_t ordered = SMALLER(table->count, 1), rest;
	uint64_t reach = 0;

	while (ordered < table->count && items[ordered - 1].address <= items[ordered].address)
		ordered++;
	rest = table->count - ordered;
	CLEANUP_FREE uint32_t *others = xcalloc(rest, sizeof(*others));

	for (size_t i = 0; i < rest; i++)
		others[i] = (uint32_t)(ordered + i);
	sort_positions(items, others, rest);

	index->by_address = xcalloc(table->count, sizeof(*index->by_address));
	index->reach = xcalloc(table->count / BLOCK_SIZE + 1, sizeof(*index->reach));
	for (size_t i = 0, a = 0, b = 0; i < table->count; i++) {
		bool is_other =
			b < rest && (a == ordered || items[others[b]].address < items[a].address);
		uint32_t position = is_other ? others[b++] : (uint32_t)a++;

		reach = LARGER(reach, items[position].address + items[position].size);
		index->by_address[i] = position;
		index->reach[i / BLOCK_SIZE] = reach;
	}
}

/* The address index, or NULL while scanning is still cheaper. */
static const struct symbol_index *address_index(struct symbol_table *table)
{
	struct symbol_index *index = index_of(table);

	if (!index->by_address && ++index->address_scans > SCANS_BEFORE_INDEX)
		index_addresses(table, index);
	return index->by_address ? index : NULL;
}

/* How many symbols come before the one that would have this address and this position. */
static size_t rank_of(const struct symbol_table *table, uint64_t address, size_t position)
{
	size_t low = 0, high = table->count;

	while (low < high) {
		size_t middle = (low + high) / 2, other = table->index->by_address[middle];
		uint64_t there = table->items[other].address;

		if (there < address || (there == address && other < position))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool holds(const struct symbol *symbol, uint64_t address)
{
	uint64_t offset = address - symbol->address;

	return offset <= symbol->size && (offset < symbol->size || !offset);
}

/*
 * A score for choosing among aliases. People know the one with the fewest leading underscores and
 * no outdated version.
 */
static size_t obscurity(const struct symbol *symbol)
{
	const char *version = strchr(symbol->name, '@');

	return 2 * strspn(symbol->name, "_") + (version && version[1] != '@');
}

/* Which of two symbols that hold an address names it better. `best` may be NULL. */
static const struct symbol *better(const struct symbol *best, const struct symbol *other)
{
	if (!best)
		return other;
	if (best->is_label != other->is_label)
		return best->is_label ? other : best;
	if (best->address != other->address)
		return best->address > other->address ? best : other;
	if (obscurity(best) != obscurity(other))
		return obscurity(best) < obscurity(other) ? best : other;
	return best < other ? best : other;
}

const struct symbol *symbol_table_at(struct symbol_table *table, uint64_t address)
{
	const struct symbol_index *index = address_index(table);
	const struct symbol *best = NULL;

	if (!index) {
		for (size_t i = 0; i < table->count; i++) {
			if (holds(&table->items[i], address))
				best = better(best, &table->items[i]);
		}
		return best;
	}
	for (size_t rank = rank_of(table, address, SIZE_MAX); rank > 0; rank--) {
		const struct symbol *symbol = &table->items[index->by_address[rank - 1]];

		if (index->reach[(rank - 1) / BLOCK_SIZE] < address ||
		    (best && !best->is_label && symbol->address < best->address))
			break;
		if (holds(symbol, address))
			best = better(best, symbol);
	}
	return best;
}

static bool precedes(const struct symbol *a, const struct symbol *b)
{
	return a->address < b->address || (a->address == b->address && a < b);
}

void symbol_table_all_at(struct symbol_table *table, uint64_t address, struct arena *arena,
			 symbol_vector *found)
{
	const struct symbol_index *index = address_index(table);

	for (size_t rank = index ? rank_of(table, address, SIZE_MAX) : table->count; rank-- > 0;) {
		const struct symbol *symbol = &table->items[index ? index->by_address[rank] : rank];

		if (symbol->address == address)
			vector_push(arena, found, symbol);
		else if (index)
			break;
	}
}

const struct symbol *symbol_table_previous(struct symbol_table *table, const struct symbol *symbol)
{
	const struct symbol_index *index = address_index(table);
	const struct symbol *best = NULL;

	if (index) {
		size_t rank = rank_of(table, symbol->address, (size_t)(symbol - table->items));

		return rank ? &table->items[index->by_address[rank - 1]] : NULL;
	}
	for (size_t i = 0; i < table->count; i++) {
		const struct symbol *other = &table->items[i];

		if (precedes(other, symbol) && (!best || precedes(best, other)))
			best = other;
	}
	return best;
}

uint64_t symbol_table_next_address(struct symbol_table *table, uint64_t address)
{
	const struct symbol_index *index = address_index(table);
	uint64_t next = UINT64_MAX;

	if (index) {
		size_t rank = rank_of(table, address, SIZE_MAX);

		return rank < table->count ? table->items[index->by_address[rank]].address : next;
	}
	for (size_t i = 0; i < table->count; i++) {
		if (table->items[i].address > address)
			next = SMALLER(next, table->items[i].address);
	}
	return next;
}

/* The last two are what clang's -fbasic-block-sections makes. */
bool is_cold_suffix(const char *suffix)
{
	return starts_with(suffix, ".cold") || starts_with(suffix, ".__part.") ||
	       equals(suffix, ".eh");
}

bool name_is_cold(const char *name)
{
	for (const char *dot = name; (dot = strchr(dot, '.')); dot++) {
		if (is_cold_suffix(dot))
			return true;
	}
	return false;
}
