/* Actions that make one system call with known arguments. Most are meant to be able to fail. */
#include "workload.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static char buffer[1 << 16];

static size_t buffer_length(const char *text)
{
	size_t length = (size_t)number(text);

	return length < sizeof(buffer) ? length : sizeof(buffer);
}

static void try_open(const char *path, int flags)
{
	int fd = open(path, flags, 0644);

	if (fd >= 0)
		close(fd);
}

ACTION(open, 1, "PATH...: open each for reading, and close it")
{
	for (; *arguments; arguments++)
		try_open(*arguments, O_RDONLY);
}

ACTION(open_with, 2, "FLAGS PATH")
{
	try_open(arguments[1], (int)number(arguments[0]));
}

ACTION(open_at_address, 1, "ADDRESS: pass this as the name")
{
	syscall(SYS_openat, AT_FDCWD, number(arguments[0]), O_RDONLY);
}

ACTION(open_untouched, 1, "PATH: pass the name in a page that is not yet present")
{
	int fd = (int)MUST(memfd_create("name", 0));
	size_t size = strlen(arguments[0]) + 1;

	MUST(write(fd, arguments[0], size));
	char *name = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
	MUST(name == MAP_FAILED ? -1 : 0);
	close(fd);
	try_open(name, O_RDONLY);
}

/* Writes the text at that offset of a new file, and gives it in a mapping that is not touched. */
static char *map_untouched(const char *path, const char *text, size_t offset, int protection)
{
	const size_t size = offset + strlen(text) + 1;
	const int fd = (int)MUST(open(path, O_RDWR | O_CREAT | O_TRUNC, 0600));

	MUST(pwrite(fd, text, size - offset, (off_t)offset));

	char *start = mmap(NULL, size, protection, MAP_PRIVATE, fd, 0);

	MUST(start == MAP_FAILED ? -1 : 0);
	close(fd);
	return start + offset;
}

ACTION(mkdir_untouched, 3, "FILE OFFSET PATH: pass a name that lies in a mapped file, untouched")
{
	mkdir(map_untouched(arguments[0], arguments[2], number(arguments[1]), PROT_READ), 0);
}

ACTION(mkdir_beside_copy, 2, "FILE PATH: the same, where another page of the mapping is written")
{
	enum {
		DISTANCE = 1 << 22
	};
	char *name = map_untouched(arguments[0], arguments[1], DISTANCE, PROT_READ | PROT_WRITE);

	name[-DISTANCE] = 1;
	mkdir(name, 0);
}

ACTION(mkdir_in_hole, 1, "FILE: pass an empty name from a page that is not in the page cache")
{
	enum {
		DISTANCE = 1 << 22
	};

	mkdir(map_untouched(arguments[0], "", DISTANCE, PROT_READ) - DISTANCE, 0);
}

ACTION(mkdir_unreadable, 1, "FILE: pass a name in a mapping that may not be read")
{
	mkdir(map_untouched(arguments[0], "secret", 0, PROT_NONE), 0);
}

ACTION(write_untouched, 3, "FILE OFFSET TEXT: write it to no file from such a mapping")
{
	syscall(SYS_write, -1,
		map_untouched(arguments[0], arguments[2], number(arguments[1]), PROT_READ),
		strlen(arguments[2]));
}

ACTION(exec_untouched, 2, "FILE PROGRAM: run it, with its path and its argument in such mappings")
{
	char *path = map_untouched(arguments[0], arguments[1], 0, PROT_READ);
	char *argv[] = {path, path + 1, NULL};

	MUST(syscall(SYS_execve, path, argv, NULL));
}

ACTION(close, 1, "FD")
{
	close((int)number(arguments[0]));
}

ACTION(read, 2, "PATH COUNT...: one read of each size")
{
	int fd = (int)MUST(open(arguments[0], O_RDONLY));

	for (arguments++; *arguments; arguments++)
		syscall(SYS_read, fd, buffer, buffer_length(*arguments));
	close(fd);
}

ACTION(write, 2, "PATH TEXT...: one write of each text, which must succeed")
{
	int fd = (int)MUST(open(arguments[0], O_WRONLY | O_CREAT, 0644));

	for (arguments++; *arguments; arguments++)
		MUST(write(fd, *arguments, strlen(*arguments)));
	close(fd);
}

ACTION(fixture, 1, "SCENARIO...: run these in the fixture module")
{
	int fd = (int)MUST(open("/sys/module/vs_fixture/parameters/run", O_WRONLY));

	for (; *arguments; arguments++)
		MUST(write(fd, *arguments, strlen(*arguments)));
	close(fd);
}

ACTION(write_pty, 1, "COUNT: write to a new pseudo-terminal")
{
	int master = (int)MUST(posix_openpt(O_RDWR | O_NOCTTY));

	MUST(write(master, buffer, buffer_length(arguments[0])));
	close(master);
}

ACTION(mkdir, 1, "PATH: with mode 0750")
{
	mkdir(arguments[0], 0750);
}

ACTION(unlink, 1, "PATH")
{
	unlink(arguments[0]);
}

ACTION(mount, 2, "TYPE PATH")
{
	mount("none", arguments[1], arguments[0], 0, NULL);
}

ACTION(futex_wake, 1, "BITSET")
{
	static int word;

	syscall(SYS_futex, &word, FUTEX_WAKE_BITSET, 1, NULL, NULL, number(arguments[0]));
}

ACTION(connect, 1, "PORT [reuseport]: to 127.0.0.1")
{
	const int on = 1;
	struct sockaddr_in peer = {
		.sin_family = AF_INET,
		.sin_port = htons((uint16_t)number(arguments[0])),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
	int fd = (int)MUST(socket(AF_INET, SOCK_STREAM, 0));

	if (arguments[1])
		MUST(setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, &on, sizeof(on)));
	syscall(SYS_connect, fd, &peer, sizeof(peer));
	close(fd);
}

ACTION(syscall, 1, "NUMBER [ARGUMENT]...: up to six numbers")
{
	long words[7] = {0};

	for (int i = 0; i < 7 && arguments[i]; i++)
		words[i] = number(arguments[i]);
	syscall(words[0], words[1], words[2], words[3], words[4], words[5], words[6]);
}

ACTION(close_each, 2, "FIRST COUNT: close that many descriptors, from FIRST up")
{
	long first = number(arguments[0]), end = first + number(arguments[1]);

	for (long fd = first; fd < end; fd++)
		syscall(SYS_close, fd);
}
