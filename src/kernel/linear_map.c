/*
 * The addresses are macros, which depend on the configuration and have changed between releases.
 * So each form that they have had is tried on a page of our own, whose contents we know.
 */
#include "kernel/linear_map.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "btf/btf.h"

enum {
	MOST_BITS = 52, /* of an address; a kernel built for these may still use fewer */
	USUAL_BITS = 48,
	PAGE_BITS_16K = 14,
};

#define PHYSICAL_BITS UINT64_C(0x0003fffffffff000) /* of an entry in a page table */

struct known_page {
	uint64_t descriptor; /* the address of its struct page */
	uint64_t contents;   /* its first word */
	uint32_t descriptor_size, page_bits;
	uint32_t address_bits; /* that an address in the linear map has been seen to have */
};

static bool follow(struct kernel_memory *memory, struct btf_info *btf, const char *type,
		   const char *member, uint64_t *object)
{
	uint32_t offset;

	return btf_info_offset(btf, type, member, &offset) &&
	       kernel_read_number(memory, *object + offset, sizeof(*object), object);
}

/* The page cache of a file of one page is just a pointer to that page. */
static bool find_page(struct kernel_memory *memory, struct btf_info *btf, int fd, uint64_t *object)
{
	*object = kernel_own_task(memory);
	return follow(memory, btf, "task_struct", "files", object) &&
	       follow(memory, btf, "files_struct", "fdt", object) &&
	       follow(memory, btf, "fdtable", "fd", object) &&
	       kernel_read_number(memory, *object + (uint64_t)fd * sizeof(*object), sizeof(*object),
				  object) &&
	       follow(memory, btf, "file", "f_mapping", object) &&
	       follow(memory, btf, "address_space", "i_pages.xa_head", object);
}

static uint32_t bits_of(uint64_t address)
{
	return 64 - (uint32_t)__builtin_clzll(~address | 1);
}

/* A guess outside the linear map is not read, since a device's registers may be there. */
static bool fits(struct kernel_memory *memory, const struct known_page *page, uint64_t first_page,
		 uint64_t start)
{
	const uint64_t index = (page->descriptor - first_page) / page->descriptor_size;
	const uint64_t address = start + (index << page->page_bits);
	uint64_t word;

	return page->descriptor >= first_page && address >= start &&
	       SMALLER(bits_of(address), USUAL_BITS) == SMALLER(page->address_bits, USUAL_BITS) &&
	       kernel_read_number(memory, address, sizeof(word), &word) && word == page->contents;
}

static bool try_bits(struct kernel_memory *memory, const struct known_page *page, uint32_t bits,
		     uint64_t *first_page, uint64_t *start)
{
	const uint32_t least =
		bits <= USUAL_BITS ? bits : USUAL_BITS - (page->page_bits == PAGE_BITS_16K);
	const uint64_t pages =
		((UINT64_C(1) << bits) - (UINT64_C(1) << (least - 1))) >> page->page_bits;
	const uint32_t descriptor_bits = 32 - (uint32_t)__builtin_clz(page->descriptor_size - 1);
	/* From Linux 6.9, from 5.11, and before. */
	const uint64_t forms[] = {
		-(UINT64_C(1) << 30) - pages * page->descriptor_size,
		-(UINT64_C(1) << (bits - page->page_bits + descriptor_bits)),
		-(UINT64_C(1) << 21) - (pages << descriptor_bits),
	};

	*start = -(UINT64_C(1) << bits);
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		*first_page = forms[i];
		if (fits(memory, page, *first_page, *start))
			return true;
	}
	return false;
}

/* Whether the task's page tables, read by `map`, lead from `address` to the known page. */
static bool tables_fit(struct kernel_memory *memory, struct btf_info *btf,
		       const struct known_page *page, uint64_t address,
		       const struct linear_map *map)
{
	const uint32_t bits = page->page_bits - 3;
	uint64_t table = kernel_own_task(memory), entry;

	if (!follow(memory, btf, "task_struct", "mm", &table) ||
	    !follow(memory, btf, "mm_struct", "pgd", &table))
		return false;
	for (uint32_t shift = map->top_shift; shift >= page->page_bits; shift -= bits) {
		if (!kernel_read_number(memory,
					table + sizeof(entry) * ((address >> shift) % (1U << bits)),
					sizeof(entry), &entry) ||
		    (entry & 3) != 3)
			return false;
		table = map->physical_zero + (entry & PHYSICAL_BITS);
	}
	return kernel_read_number(memory, table, sizeof(entry), &entry) && entry == page->contents;
}

static void find_tables(struct kernel_addresses *addresses, const struct known_page *page, int fd,
			struct linear_map *map)
{
	const uint32_t bits = page->page_bits - 3;
	const uint32_t used = page->address_bits > USUAL_BITS ? MOST_BITS : page->address_bits;
	void *mapped =
		mmap(NULL, sizeof(page->contents), PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0);
	uint64_t variable, first_physical;
	CLEANUP_ERROR struct error *error =
		kernel_address(addresses, NULL, "memstart_addr", &variable);

	if (mapped == MAP_FAILED)
		return;
	map->top_shift = page->page_bits + (used - page->page_bits - 1) / bits * bits;
	if (!error && kernel_read_number(&addresses->memory, variable, sizeof(first_physical),
					 &first_physical))
		map->physical_zero = map->start - first_physical;
	if (map->physical_zero && !tables_fit(&addresses->memory, kernel_btf(addresses->kernel),
					      page, (uintptr_t)mapped, map))
		map->physical_zero = 0;
	munmap(mapped, sizeof(page->contents));
}

struct error *linear_map_find(struct kernel_addresses *addresses, struct linear_map *map)
{
	struct kernel_memory *memory = &addresses->memory;
	struct btf_info *btf = kernel_btf(addresses->kernel);
	CLEANUP_CLOSE int fd = memfd_create("varsnoop", MFD_CLOEXEC);
	struct known_page page = {.contents = clock_now_ns() ^ UINT64_C(0x706f6f6e73726176),
				  .page_bits = (uint32_t)__builtin_ctz((unsigned)getpagesize()),
				  .address_bits = bits_of(kernel_own_task(memory))};

	*map = (struct linear_map){0};
	if (fd < 0 || write(fd, &page.contents, sizeof(page.contents)) != sizeof(page.contents))
		return error_system(errno, "cannot make a page to look for");
	if (!btf || page.address_bits > MOST_BITS || page.address_bits <= page.page_bits ||
	    !btf_info_offset(btf, "page", "", &page.descriptor_size) || page.descriptor_size < 2 ||
	    !find_page(memory, btf, fd, &page.descriptor) ||
	    (!try_bits(memory, &page, page.address_bits, &map->first_page, &map->start) &&
	     !try_bits(memory, &page, MOST_BITS, &map->first_page, &map->start)))
		return error_new("the kernel's linear map is in none of the usual places");
	find_tables(addresses, &page, fd, map);
	return NULL;
}
