/* What the purpose-built program captures: the same as varsnoop does for a string at a return. */
#pragma once

enum {
	NAME_LIMIT = 4096,
	RING_SIZE = 4 << 20
};

struct name_record {
	__u64 time_ns, caller, task;
	__u32 cpu;
	__s32 length;
	char comm[16];
	char name[NAME_LIMIT + 1];
};

/* Shorter than any name_record. */
struct count_record {
	__u64 time_ns, task, count;
	char comm[16];
	__u32 cpu;
};
