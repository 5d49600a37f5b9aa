/* Calls whose times and arguments are known, for pairs and totals. */
#include <sys/syscall.h>
#include <unistd.h>

#include "workload.h"

ACTION(nap, 1, "MILLISECONDS")
{
	usleep((useconds_t)number(arguments[0]) * 1000);
}

ACTION(seek_each, 3, "FIRST COUNT WHENCE: seek in no file to that many offsets, from FIRST up")
{
	const long first = number(arguments[0]), whence = number(arguments[2]);

	for (long done = 0, count = number(arguments[1]); done < count; done++)
		syscall(SYS_lseek, -1, first + done, whence);
}
