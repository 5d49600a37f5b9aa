/* Maps files, and prints the names that the kernel gives those mappings. */
#include "workload.h"

#include <fcntl.h>
#include <linux/dma-buf.h>
#include <linux/udmabuf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	MAPPED_BYTES = 65536 /* whole pages, of any size */
};

/* The mprotect passes the mapping, with its file, to security_file_mprotect. */
static void show_and_protect(int fd)
{
	char *start = mmap(NULL, MAPPED_BYTES, PROT_READ, MAP_SHARED, fd, 0), line[1024];
	FILE *maps = fopen("/proc/self/maps", "r");

	MUST(start == MAP_FAILED || !maps ? -1 : 0);
	while (fgets(line, sizeof(line), maps)) {
		if (strtoul(line, NULL, 16) == (unsigned long)start)
			fputs(strchr(line, '/'), stderr);
	}
	fclose(maps);
	MUST(mprotect(start, MAPPED_BYTES, PROT_NONE));
}

ACTION(map, 1, "PATH: map it, print its name in /proc/self/maps, and mprotect it")
{
	show_and_protect((int)MUST(open(arguments[0], O_RDONLY)));
}

ACTION(map_dma_buffer, 0, "[NAME]: the same for a new dma-buf")
{
	int memory = (int)MUST(memfd_create("buffer", MFD_ALLOW_SEALING));
	struct udmabuf_create request = {.memfd = (unsigned)memory, .size = MAPPED_BYTES};

	MUST(ftruncate(memory, MAPPED_BYTES));
	MUST(fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK));

	int buffer =
		(int)MUST(ioctl((int)MUST(open("/dev/udmabuf", O_RDWR)), UDMABUF_CREATE, &request));

	if (arguments[0])
		MUST(ioctl(buffer, DMA_BUF_SET_NAME, arguments[0]));
	show_and_protect(buffer);
}
