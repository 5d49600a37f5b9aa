/* Writes to global variables, for watchpoints. */
#include <unistd.h>

#include "workload.h"

volatile struct {
	long first;
	int level;
	unsigned ready : 1, kind : 3;
	char name[20];
} ledger = {.level = -5};

volatile long tally;

__attribute__((noinline)) static void set_level(int level)
{
	ledger.level = level; /* at: level */
}

ACTION(level, 1, "NUMBER...: store each in ledger.level, and write its neighbours")
{
	for (; *arguments; arguments++) {
		ledger.first++;
		set_level((int)number(*arguments));
		ledger.kind++;
	}
}

ACTION(count_up, 1, "COUNT: add 1 to tally that many times, atomically")
{
	for (long left = number(arguments[0]); left; left--)
		__atomic_fetch_add(&tally, 1, __ATOMIC_SEQ_CST);
}

ACTION(fill_tally, 1, "BYTE: have the kernel write one byte of tally")
{
	const char byte = (char)number(arguments[0]);
	int ends[2];

	MUST(pipe(ends));
	MUST(write(ends[1], &byte, 1));
	MUST(read(ends[0], (void *)&tally, 1));
}
