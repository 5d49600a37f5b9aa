/*
 * All that the BPF programs and src/ share.
 *
 * A job is what runs when one probe is hit: some quick tests, then a straight run of operations.
 * Each operation leaves a number and a status in a cell, and may append an item to the record.
 * A site has one job and, if it needs something from its function's entry, a companion job there.
 */
#pragma once

#ifdef __bpf__
#include "vmlinux.h"
#else
#include <linux/types.h>
#endif

enum {
	ABI_CELLS = 256,
	ABI_ENTRY_VALUES = 128,
	ABI_QUICK_TESTS = 4,
	ABI_COMM_SIZE = 16,
	ABI_STACK_FRAMES = 127,
	ABI_PATH_SIZE = 4096,
	ABI_NAME_SIZE = 256,   /* of one part of a path */
	ABI_SYMBOL_SIZE = 640, /* of "function+0x1/0x2 [module]" */
	ABI_PATTERN_WORDS = 5,
	ABI_CPU_WORDS = 128,
	ABI_CPU_SLOTS = 4,     /* scratch slots: for a task, a softirq, an interrupt and an NMI */
	ABI_SLOT_SEARCH = 128, /* slots that a hit tries before it is dropped */
	ABI_MAX_CHUNK = 120,   /* bytes of a sum's key in one map entry */
	ABI_CALL_BITS = 10,    /* of an index into the array of open calls */
	ABI_HISTOGRAM_ZERO = 64,
	ABI_NAME_WORDS = 64, /* of a kernel symbol */
	ABI_PEEK_SIZE = 16384,
};

/* A gap of gaps.h is so many instructions, each of which sets r0 to its mark. */
enum {
	ABI_SCREEN_MARK = 0x7a5c4ee1,
	ABI_SCREEN_SIZE = 192,
	ABI_LEAD_MARK = 0x7a51ead1,
	ABI_LEAD_SIZE = 1024,
};

/* The values of enum datum_status. */
enum status {
	STATUS_OK,
	STATUS_CUT,
	STATUS_FAULT,
	STATUS_NULL,
	STATUS_UNAVAILABLE,
};

/* The values of enum memory_space. */
enum space {
	IN_EITHER,
	IN_KERNEL,
	IN_USER,
};

/* A word of the context is a slot of struct pt_regs, an fentry argument, or one of these. */
enum {
	WORD_RESULT = 64, /* of fexit */
	WORD_COMM,        /* in a quick test: the first 8 bytes of the task's name, then the rest */
	WORD_COMM_END,
};

enum op_code {
	/* These take `left` plus `number`. */
	OP_LOAD, /* `size` bytes */
	OP_MOVE,
	/* Text and bytes go to the end of the record, `limit` at most. They give TEXT_* below. */
	OP_STRING, /* in an array of `size` bytes, unless that is 0 */
	OP_BYTES,  /* `right` of them */
	OP_COMM,
	OP_PATH,
	OP_DENTRY_PATH,
	OP_SYMBOL,

	OP_CONSTANT, /* `number`, with the status `size` */
	OP_CPU,
	OP_CURRENT,
	OP_MATCH,  /* the text that `left` just gave, against pattern `number` */
	OP_RECALL, /* fetches what the companion saved for the frame `left`; gives the latency */
	OP_ENTRY,  /* saved value `size`, after the OP_RECALL `left` */
	OP_SAVE,   /* in a companion: `left` becomes saved value `size` */
	OP_ADMIT,  /* ends the job if a limit holds the hit back */
	OP_BUCKET,
	OP_SWAP,
	OP_HOLDS,
	OP_SELECT, /* `left` ? `right` : `third` */

	OP_ADD,
	OP_SUBTRACT,
	OP_MULTIPLY,
	OP_DIVIDE,
	OP_REMAINDER,
	OP_SHIFT_RIGHT,
	OP_SHIFT_LEFT,
	OP_AND,
	OP_OR,
	OP_XOR,
	OP_EQUAL,
	OP_NOT_EQUAL,
	OP_LESS,
	OP_LESS_EQUAL,
	OP_CODES,
};

/* A text operation gives a length with these flags. */
enum {
	TEXT_LENGTH = 0xffff,
	TEXT_CUT = STATUS_CUT << 16,
	TEXT_DELETED = 1 << 24,
};

enum op_flag {
	OP_LEFT_IS_WORD = 1 << 0,    /* `left` names a word of the context, not a cell */
	OP_LEFT_NOT_NULL = 1 << 1,   /* fails as null if `left` is 0 */
	OP_RIGHT_IS_NUMBER = 1 << 2, /* `number` stands for the cell `right` */
	OP_SIGNED = 1 << 3,
	/* What is done with the result, in this order. */
	OP_SHIFTS = 1 << 4,
	OP_SHIFTS_SIGNED = 1 << 5,
	OP_EMIT = 1 << 6,    /* it becomes the next item */
	OP_REQUIRE = 1 << 7, /* the hit is filtered out if it is 0 or a failure */
};

/* No operation writes cell 0, which stands for an operand that is not used. */
struct op {
	__u8 code, flags, space;
	__u8 target, left, right, third;
	__u8 shift_left, shift_right;
	__u8 unused[3];
	__u16 size, limit;
	__u64 number;
};

struct cell {
	__u64 value, status;
};

/* Passes if ((word << shift & mask) - low <= span) differs from `is_negated`. */
struct quick_test {
	__u64 mask, low, span;
	__u8 word, shift, is_negated;
	__u8 unused[5];
};

struct job {
	__u32 site, event;
	__u32 first_op, op_count;
	__u8 test_count;
	__u8 is_return, is_entry;
	__u8 pairs;        /* the companion saves values or the time for the site */
	__u8 counts_calls; /* the companion checks that the return probe has hooked the call */
	__u8 unused[3];
	struct quick_test tests[ABI_QUICK_TESTS];
};

/*
 * A glob as a set of states, where state N means that N characters of the pattern have matched.
 * A byte moves each state up by one if `steps` has the new state, and keeps those in `stars`.
 */
struct pattern {
	__u64 steps[256][ABI_PATTERN_WORDS];
	__u64 stars[ABI_PATTERN_WORDS];
	__u64 last; /* the state that accepts */
};

/*
 * A record is this header, an item for each capture, and one for each stack that was asked for.
 * The key of a sum has the comm, pid and caller that it needs, then the items that it needs.
 */
struct record_header {
	__u64 time_ns;
	__u32 site, cpu;
	__u32 tid, pid;
	char comm[ABI_COMM_SIZE];
	__u64 caller;
};

/* Followed at once by its bytes, and those by the next item. */
struct item {
	__u16 length;
	__u8 status;
	__u8 detail; /* 1 for a deleted file; for a stack, how many frames to pass over */
};

/*
 * A key of any length is cut into chunks. Each but the last is given a number in the map
 * `prefixes`, which the next one names as its parent; the last is a key of the map `sums`.
 */
struct chunk_header {
	__u32 parent; /* 0 in the first */
	__u32 owner;  /* twice the site, plus the epoch */
};

struct entry_key {
	__u64 task, frame, site;
};

/* The map holds only as many values as the plan needs. */
struct entry_state {
	__u64 time_ns;
	struct cell values[ABI_ENTRY_VALUES];
};

/* A place in the array `calls`. It is free while `key.frame` is 0. */
struct open_call {
	struct entry_key key;
	__u64 has_overflowed; /* some call found it taken, and went to the map `entries` */
	struct entry_state state;
};

/* For one site on one CPU. */
struct counters {
	__u64 filtered, limited, passed;
	__u64 dropped;  /* of `passed` */
	__u64 crowded;  /* of `dropped`, those that found no scratch slot */
	__u64 unpaired; /* hits that found nothing saved by their companion */
	__u64 calls, unhooked;
	__u64 runs; /* of the program, in the trace or not; only if the settings ask */
	__u64 spent_ns;
	/* Not counts. */
	__u64 is_entering, good_caller;
	__u64 known_skips,
		known_since_ns; /* the companion's skips when last counted, and since when */
};

/* For one event. */
struct limits {
	__u64 sampled;
	__u64 window; /* its start in units of 2^20 ns, then 32 bits of hits let through */
	__u64 is_muted;
};

/* Mapped into the tracer. */
struct control {
	__u32 is_running;
	__u32 epoch; /* 0 or 1: sums go under one while the other's are read */
	__u32 wants_wakeup;
	__u32 command_started;
	__u64 check_bytes; /* a slot looks at the ring when it has sent so many since it last did */
	__u64 wakeup_bytes; /* and wakes the tracer if the ring holds so many */
	__u64 unused[4];    /* keeps what hits write off the cache line that they all read */
	__u64 admitted;
	__u64 prefix_count;
	__u64 unfollowed;  /* new tasks that found no room */
	__u64 has_overrun; /* some task's shadow stack has been too full for a call */
};

struct path_walk {
	__u64 dentry, mount, mount_root;
	__u64 task_dentry, task_mount; /* the task's root */
	__u64 first_dentry, first_mount;
	__u64 candidate, list_head, namespace, oldest_mount; /* for a dentry with no mount */
	__u64 position;
	__u32 end, flags;
};

struct stack_walk {
	__u64 count;  /* of the frames kept */
	__u64 origin; /* if the last frame was a trampoline's, the next one if that is its too */
};

/* A hit's working memory, followed by the items of its record. */
struct scratch {
	__u64 is_busy;
	__u64 used; /* bytes of items */
	__u64 verdict;
	__u64 slot;
	__u64 unchecked; /* bytes sent since it last looked at how full the ring is */
	__u64 return_slot;
	struct entry_key key;
	__u64 states[ABI_PATTERN_WORDS];
	struct path_walk walk;
	struct stack_walk stack;
	struct entry_state entry;
	struct cell cells[ABI_CELLS];
	struct record_header header;
	__u8 items[];
};

/* In a key of the map `ids`, marks a thread's ID rather than a process's. */
#define ID_IS_THREAD (1ULL << 32)

/* In the kernel's struct kallsym_iter. */
struct symbol_offsets {
	__u32 value, type, name, module_name, exported, show_value;
};

/* Followed by two terminated texts, each in whole words. */
struct symbol_record {
	__u64 address;
	__u32 padding; /* how far back the last symbol of padding was that got no record, or 0 */
	char type, unused;
	__u8 name_words, module_words;
};

struct pid_offsets {
	__u32 is_known;
	__u32 task_group_leader, task_thread_pid;
	__u32 pid_level, pid_numbers, upid_size, upid_nr, upid_ns, namespace_inum;
};

struct path_offsets {
	__u32 task_fs, fs_root, path_mnt, path_dentry;
	__u32 dentry_parent, dentry_name, dentry_name_length, dentry_hashed;
	__u32 dentry_inode, dentry_sb, dentry_op, operations_dname;
	__u32 mount_mnt, mount_root, mount_parent, mount_mountpoint;
	__u32 sb_magic, inode_number;
	/* A file system's mounts are a ring, oldest first, or if `mounts_are_chain` newest first.
	 */
	__u32 sb_mounts, mount_link, mount_namespace, mounts_are_chain;
	__u32 has_backing_files, file_mode, file_inode, file_path, backing_user_path, mount_sb;
	__u32 knows_dma_buffers, dentry_data, dma_buffer_name;
	__u32 knows_namespaces, inode_private, namespace_ops, namespace_ops_name;
};

/* The function graph tracer's shadow stack, which holds the return addresses that it replaced. */
struct graph_offsets {
	__u32 is_known;
	__u32 task_stack, task_top, task_overruns;
	__u32 entry_address, entry_slot;
};

struct scope_settings {
	__u64 namespace_device, namespace_inode; /* 0 in the first PID namespace */
	__u64 cgroup;                            /* its ID, or 0 */
	__u32 own_pid;
	__u32 command, only_pid, uid;
	__u8 limits_tasks, has_pids, has_tids, has_uid, has_cpus;
	__u8 follows, follows_ids; /* new tasks: the command's at least; those of the IDs too */
	__u8 has_tests;            /* of the user, the CPU or the cgroup */
	__u64 cpus[ABI_CPU_WORDS];
	struct pid_offsets offsets;
	__u32 padding;
};

/* Read-only in a loaded program, so that what is not used can be pruned. */
struct settings {
	/* Of this load. */
	__u8 is_trampoline, is_user, is_multi, is_sleepable, is_companion;
	__u8 is_graph; /* a multi link that runs on the function graph tracer */
	__u8 counts_runs;
	__u8 has_one_job; /* it is `job` below; else the cookie, less 1, is its index */
	__u8 has_ops, has_tests, has_returns, has_pairs, has_arithmetic;
	__u8 uses[OP_CODES];
	/* For fexit where programs are preempted: the per-CPU count of the companion's skips. */
	__u64 entry_skips, cpu_offsets;

	/* Of the whole run. */
	__u8 kernel_stack, user_stack, measures_time;
	__u8 sums, by_comm, by_pid, by_caller;
	__u32 cpu_count, slot_count;
	__u32 stack_limit; /* frames */
	__u32 text_room;   /* text and bytes are cut when the items reach this size */
	__u32 items_room;  /* no item starts beyond this */
	__u32 item_room;   /* no operation writes more than this */
	__u32 entry_size;
	__u32 chunk_size;
	__u8 has_prefixes;
	__u64 ring_size, rate, sample, max_events;
	struct scope_settings scope;
	struct path_offsets paths;
	struct graph_offsets graph;
	struct job job;
};

_Static_assert(sizeof(struct op) == 24, "struct op has padding");
_Static_assert(sizeof(struct job) == 24 + 32 * ABI_QUICK_TESTS, "struct job has padding");
_Static_assert(sizeof(struct record_header) == 48, "struct record_header has padding");
_Static_assert(sizeof(struct item) == 4, "struct item has padding");
_Static_assert(sizeof(struct scratch) == __builtin_offsetof(struct scratch, items),
	       "the items must follow the header");
