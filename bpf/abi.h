/*
 * All that the BPF programs and src/ share.
 *
 * A site's routine is the code that src/codegen generates for it: a guard, which rejects hits
 * cheaply, and a body, which filters and captures. A site that needs something from its function's
 * entry also has an entry probe there, with a routine of its own.
 */
#pragma once

#ifdef __bpf__
#include "vmlinux.h"
#else
#include <linux/types.h>
#endif

#include "extensions.h"
#include "layout.h"

enum {
	ABI_CELLS = 256,
	ABI_TEMPORARIES = 80,
	ABI_ENTRY_VALUES = 128,
	ABI_COMM_SIZE = 16,
	ABI_STACK_FRAMES = 127,
	ABI_STACK_PAGE = 4096,
	ABI_MAX_STACK_COPY = 15 * ABI_STACK_PAGE,
/* Of the part of struct pt_regs that the user ABI has. */
#if defined(__TARGET_ARCH_arm64) || defined(__aarch64__)
	ABI_REGISTERS_SIZE = 272,
	ABI_STACK_POINTER_AT = 248,
	ABI_BELOW_STACK = 16, /* Go keeps a frame's record there */
#else
	ABI_REGISTERS_SIZE = 168,
	ABI_STACK_POINTER_AT = 152,
	ABI_BELOW_STACK = 0,
#endif
	ABI_WALK_BITS = 14, /* of an index into the digests of walks that are known to be whole */
	ABI_PATH_SIZE = 4096,
	ABI_NAME_SIZE = 256,      /* of one part of a path */
	ABI_SYMBOL_SIZE = 640,    /* of "function+0x1/0x2 [module]" */
	ABI_ENDPOINTS_SIZE = 256, /* of "unix:PATH->unix:PATH" */
	ABI_STRINGS_SIZE = 49152, /* of all the strings of an array */
	ABI_PACKET_SIZE = 384,    /* which the offsets in an sk_buff stay below */
	ABI_NO_LENGTH = 1 << 30,
	ABI_PATTERN_WORDS = 5,
	ABI_CPU_WORDS = 128,
	ABI_CPU_SLOTS = 4,     /* scratch slots: for a task, a softirq, an interrupt and an NMI */
	ABI_SLOT_SEARCH = 128, /* slots that a hit tries before it is dropped */
	ABI_MAX_CHUNK = 120,   /* bytes of an aggregation's key in one map entry */
	ABI_CALL_BITS = 10,    /* of an index into the array of open calls */
	ABI_HISTOGRAM_ZERO = 64,
	ABI_NAME_WORDS = 64, /* of a kernel symbol */
	ABI_READ_SIZE = 16384,
	ABI_FINE_BITS = 5,
	ABI_FINE_ZERO = 1024,
	ABI_UNREAD_BUCKET = 4095,
	ABI_MEASURES = 8,
	ABI_KEY_WORDS = 9, /* of a pair: what its specs give, and the process */
	ABI_KEPT = 64,
	ABI_TAG_IS_BUSY = 1,
	ABI_WATCHES = 16,
	ABI_LOCK_BITS = 7,
	ABI_ROOT_BITS = 8, /* of an index into the counters of open root calls */
	ABI_MODULE_NAME_SIZE = 64,
	ABI_GATED_MODULES = 1024,
	/* A module's load waits so long for a sign of life from the tracer, and so long in all. */
	ABI_PATIENCE_SECONDS = 3,
	ABI_LONGEST_HOLD_SECONDS = 15,
};

/* The values of enum datum_status. */
enum status {
	STATUS_OK,
	STATUS_CUT,
	STATUS_FAULT,
	STATUS_NULL,
	STATUS_UNAVAILABLE,
	STATUS_TAIL_CALL,
	STATUSES,
};

/* The values of enum memory_space. */
enum space {
	IN_EITHER,
	IN_KERNEL,
	IN_USER,
};

/* Joined to an enum space: the text becomes the record's next item. */
enum {
	FETCH_SPACE = 3,
	FETCH_EMITS = 4,
	/* For an array of strings. */
	FETCH_NARROW = 8,      /* its pointers have 4 bytes */
	FETCH_LOOKS_PAST = 16, /* it is cut unless a NULL follows the last that was asked for */
	FETCH_STRING_MAX_SHIFT = 8,
};

/* The first values of enum task_field. */
enum task_id {
	ID_PID,
	ID_TID,
	ID_PPID,
	ID_UID,
	ID_GID,
	ID_THREAD_KEY = ID_GID + 2,
	ID_PROCESS_KEY,
};

/* What a routine's body gives. */
enum verdict {
	VERDICT_PASSED,
	VERDICT_FILTERED,
	VERDICT_LIMITED,
	VERDICT_NO_HIT, /* the task has only passed a breakpoint */
};

/* A link's cookie has the site in its low 16 bits, and these above. */
enum {
	COOKIE_STARTS_FUNCTION = 1 << 16,
	COOKIE_SAVES_ENTRY = 1 << 17, /* the site's entry probe saves values or the time for it */
	COOKIE_ENTRY_ROUTINE_SHIFT = 18, /* in a session, the entry probe's routine; up to bit 31 */
	COOKIE_EVENT_SHIFT = 32,
	COOKIE_ROLE_SHIFT = 50, /* two bits */
	COOKIE_ROUTINE_SHIFT = 52,
};

/* A site's part in a trace of calls. The first three are the values of enum call_role. */
enum {
	COOKIE_INNER,
	COOKIE_ROOT,
	COOKIE_CALLEE,
	COOKIE_INNER_AT_ROOT, /* on an instruction at which a call of the root begins */
};

#define COOKIE_STARTS_PAIR (1ULL << 48)
#define COOKIE_ENDS_PAIR (1ULL << 49)

/* In a load of breakpoints, which is never a session, a cookie has these too. */
enum {
	COOKIE_IS_UNSURE = 1 << 18, /* the routine calls begin_hit(), which tells if there is one */
	COOKIE_IS_SHARED = 1 << 19, /* it counts only in a call that is open */
	COOKIE_AT_JUMP = 1 << 20,   /* a return's event comes at a tail call */
	COOKIE_IN_CALLER = 1 << 21, /* a return's event comes in the code around an inlined copy */
	COOKIE_IN_GO = 1 << 22,     /* calls may belong to goroutines */
	COOKIE_SETS_MARK = 1 << 23, /* rather than taking it */
	COOKIE_IS_ARRIVAL = 1 << 24, /* with no mark, it closes the call in its frame */
	COOKIE_MARK_SHIFT = 25,      /* two bits, for an enum jump_mark */
	COOKIE_IMPORT_SHIFT = 28,    /* four bits, for the breakpoint's `import` */
};

enum {
	/* Of a uprobe: it is for every process, and takes over from one that was for a single one.
	 */
	COOKIE_IS_WIDE = 1 << 27
};

enum {
	ABI_MARK_TO_CALLEE = 3,
	ABI_WHEN_LIKELY = 2,
	ABI_IMPORT_BITS = 4,
	/* These are joined to the site in a record's header. */
	RECORD_AT_JUMP = 1 << 30,
	RECORD_IS_STACK = 1 << 29, /* see struct stack_trailer */
	RECORD_IS_KEY = 1 << 28,   /* see struct key_trailer */
};

/* Fetching text gives a length with these flags, or a negated status. */
enum {
	TEXT_LENGTH = 0xffff,
	TEXT_CUT = STATUS_CUT << 16,
	TEXT_DELETED = 1 << 24,
};

struct cell {
	__u64 value, status;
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
 * A record is this header and then its contents: 8 bytes for each number, a byte of status for each
 * number, an item for each text or run of bytes, and an item for each stack. In an aggregation's
 * key, the comm, pid, caller and site of the stacks stand in for the header, where it needs them.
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

/* The item that follows a user stack's frames, unless those are known to be all of it. */
struct stack_copy {
	__u64 digest; /* of the frames and the process */
	__u8 registers[ABI_REGISTERS_SIZE];
	__u8 memory[]; /* from ABI_BELOW_STACK bytes below the stack pointer on */
};

/*
 * Totals and starts stay in the kernel, and have no room for a copy. So it goes ahead under a
 * number, in a record that ends with the user stack's two items and then with this.
 */
struct stack_trailer {
	__u64 number;
	__u32 frames_at, unused; /* the first item's offset in the contents */
};

/* A hit that counts under such a stack is added up by the tracer. Its record is a key, and this. */
struct key_trailer {
	__u64 stack_number;
	struct cell measured[ABI_MEASURES];
};

/*
 * A key of any length is cut into chunks. Each but the last is given a number in the map
 * `prefixes`, which the next one names as its parent; the last is a key of the maps `totals` and
 * `counts`.
 */
struct chunk_header {
	__u32 parent; /* 0 in the first */
	__u32 owner;  /* twice the site, plus the epoch; in `counts` with the two below */
};

enum {
	OWNER_BUCKET_SHIFT = 17,
	OWNER_MEASURE_SHIFT = 29,
};

/* What a measure keeps. With both it is --stats, and its buckets are fine. */
enum {
	ABI_HAS_SUM = 1,
	ABI_HAS_BUCKETS = 2,
};

/* The extremes are ranks, in which signed numbers have their top bit flipped. */
struct running_total {
	__u64 low, high, unread;
	__u64 highest, lowest; /* the second with all bits flipped, so that both start at 0 */
};

/* The map holds only as many as the plan has measures. */
struct running_totals {
	__u64 count;
	struct running_total of[ABI_MEASURES];
};

enum {
	ABI_QUICK_BITS = 5,
	ABI_QUICK_WORDS = 4,
	ABI_QUICK_MEASURES = 2,
};

/*
 * A slot's own totals for a short key, which spare it the hash map. Each slot has 1 <<
 * ABI_QUICK_BITS for either epoch. The first key that comes to one in a round keeps it.
 */
struct quick_totals {
	__u32 round, owner; /* `owner` as in chunk_header; a round that has passed means free */
	__u64 key[ABI_QUICK_WORDS];
	__u64 count;
	struct running_total of[ABI_QUICK_MEASURES];
};

/* The tables of an aggregation, and that of pairs. */
enum {
	FULL_COUNTS,
	FULL_TOTALS,
	FULL_PREFIXES,
	FULL_STARTS,
	FULL_KINDS,
};

struct start_head {
	struct record_header header; /* but for its time and site, only if the settings ask */
	__u32 from, size;            /* of the part of its hit's contents that it has */
	__u32 stacks_at, unused;     /* in that part */
};

/*
 * An open start. Its contents follow as many cells as the plan needs. Where stacks are copied, it
 * ends with the number of the copy that it sent ahead, or 0.
 */
struct start {
	struct start_head head;
	struct cell cells[]; /* each a number, or the offset of an item */
};

/* Followed by the rest of the key, and then by a struct start. */
struct start_place {
	__u64 tag;        /* the key's hash, or 0 if the place is free */
	__u64 overflowed; /* starts that found it taken, and are in the hash map */
	__u64 key[];      /* the pair's number first */
};

/* The part of a hit's working memory that is for pairs. */
struct pairing {
	struct cell key_cells[ABI_KEY_WORDS];
	__u64 key[ABI_KEY_WORDS + 1];
	/* At an end. */
	struct start_head origin;
	__u64 origin_stack_number;
	struct cell latency, found[ABI_KEPT];
	/* At a start. The status of `staged` is good once the routine has put the pair there. */
	struct cell from, staged, kept[ABI_KEPT];
	__u64 stacks_at, stack_number;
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

enum {
	ROOT_PASSES = 1 << 0, /* its condition */
	ROOT_IS_NESTED = 1 << 1,
	ROOT_HAS_PASSING = 1 << 2, /* among the calls of the root that are nested in it */
	ROOT_IS_UNFINISHED = 1 << 3,
	ROOT_IS_TOO_DEEP = 1 << 4, /* for the shadow stack of the function graph tracer */
};

/* The last bytes of a root's record. That of an unfinished call has only a header before them. */
struct root_end {
	__u32 flags;
	__u32 first_chunk;  /* of its hold, or 0 */
	__u32 lost;         /* entries that found no room there */
	__s32 open_callees; /* that were seen to begin and not to return */
};

/* An open call of the root. */
struct root_call {
	struct record_header header; /* of its entry */
	struct root_end end;
	__u64 frame; /* as in an entry_key; 0 until the root's own entry probe has run */
	__u64 stack_pointer;
	__u64 return_address; /* in a program; else 0 */
	__u32 last_chunk, chunks;
	__u64 is_in_program;
};

/* Followed by entries, each a struct held and its bytes, in whole words. */
struct hold_chunk {
	__u64 is_taken;
	__u32 next, used; /* `used` counts this header too */
};

/* Followed by a record. With a size of 0 it marks where a call of `site` begins. */
struct held {
	__u32 size, site;
	__u64 frame;
};

/* For one site in one row. Each CPU has a row, unless that would take too much memory. */
struct counters {
	__u64 rejected; /* by the guard, and counted nowhere else */
	__u64 filtered, limited, passed;
	__u64 dropped;    /* of `passed` */
	__u64 crowded;    /* of `dropped`, those that found no scratch slot */
	__u64 unrecalled; /* hits that found nothing saved by their entry probe */
	__u64 calls, unhooked;
	__u64 runs; /* of the program, in the trace or not; only if the settings ask */
	__u64 spent_ns;
	__u64 astray; /* jumps through the GOT that have not come where they should */
	__u64 replaced, no_room, no_start, no_key; /* of pairs */
	__u64 unkept;                              /* of `passed`, the starts that were lost */
	__u64 nested; /* hits that came while their CPU was in the same tracepoint's program */
	__u64 unused[2];
	/* Not counts. */
	__u64 entering;    /* runs of the entry probe that are under way */
	__u64 good_caller; /* the last return address that proved to be no hook's */
	/* How often the kernel had skipped the entry probe when last asked, and since when. */
	__u64 known_skips, known_since_ns;
};

/* For one event. */
struct limits {
	__u64 sampled;
	__u64 window; /* its start in units of 2^20 ns, then 32 bits of hits let through */
	__u64 is_muted;
};

/* The cells of a hit at a watchpoint. */
enum {
	WATCHED_OLD,
	WATCHED_NEW,
	WATCHED_BIAS,
	WATCHED_CELLS,
};

struct watched {
	__u64 address;
	__u64 bias;                /* of its program's addresses from those in the file */
	__u64 value, time_ns, cpu; /* of the last hit */
	__u64 raced_from_ns, raced_until_ns;
};

struct gated_module {
	__u32 asked, answered; /* its load is held while these differ */
	__u32 loader;          /* the thread that is held */
	__u32 is_given_up;     /* this load has waited in vain, and is not held again */
	__u32 loads, unused;
	__u64 deadline_ns;
	__u64 coming_ns; /* when the load that is under way was last seen, or 0 */
};

struct gate {
	__u32 is_abandoned; /* by the tracer */
	__u32 is_closing;   /* the tracer is closing a link */
	struct gated_module modules[ABI_GATED_MODULES];
};

/* Mapped into the tracer. */
struct control {
	__u32 is_running;
	__u32 round; /* from 1. Its last bit is the epoch: keys go under one while the other's are
			read */
	__u32 wants_wakeup;
	__u32 command_started;
	__u64 check_bytes; /* a slot looks at the ring when it has sent so many since it last did */
	__u64 wakeup_bytes; /* and wakes the tracer if the ring holds so many */
	__u32 is_outgrown;  /* the one process that has the uprobes is no longer all that needs them
			     */
	__u32 is_wide;      /* the uprobes with COOKIE_IS_WIDE count, and the others no longer */
	__u64 has_more_starts; /* the map `more_starts` has been used */
	__u64 unused[2];       /* keeps what hits write off the cache line that they all read */
	__u64 admitted;
	__u64 prefix_count;
	__u64 unfollowed;  /* new tasks that found no room */
	__u64 has_overrun; /* some task's shadow stack has been too full for a call */
	__u64 overflowed;  /* calls that were put in the map `entries` and not taken out again */
	__u64 has_evicted; /* that number has been more than the map holds */
	__u64 cold_texts;  /* reads at a good address whose page was not at hand */
	__u32 is_full[FULL_KINDS];
	struct watched watched[ABI_WATCHES];
	__u64 unopened_roots; /* calls of the root that could not be filed */
	struct {
		__u64 count, unused[7];
	} open_roots[1 << ABI_ROOT_BITS]; /* by a hash of the task */
	struct {
		__u64 word, unused[7];
	} locks[1 << ABI_LOCK_BITS]; /* of bpf/atomic.h */
};

struct path_walk {
	__u64 dentry, mount, mount_root;
	__u64 task_dentry, task_mount; /* the task's root */
	__u64 first_dentry, first_mount;
	__u64 candidate, list_head, namespace, oldest_mount; /* for a dentry with no mount */
	__u64 position;
	__u32 end, flags;
};

/* A kernfs_node of a cgroup, and how deep that is. */
struct cgroup_place {
	__u64 node, level;
};

struct cgroup_walk {
	struct cgroup_place own, root;
};

struct strings_walk {
	__u64 next, left; /* the address of a pointer, and how many are still wanted */
	__u64 end, how;   /* the most that `used` may come to, and FETCH_* */
	__u64 status;
};

struct packet_walk {
	__u64 header, room; /* the IP header, and the linear bytes from there on */
	__u64 addresses[4];
	__u32 transport; /* from `header` */
	__u32 protocol, length;
	__u32 is_received, is_later_fragment;
};

struct stack_walk {
	__u64 count;  /* of the frames kept */
	__u64 origin; /* if the last frame was a trampoline's, the next one if that is its too */
};

/* A folio of the page cache, with the file and the page at which it was found to start. */
struct cached_folio {
	__u64 address, cache, index;
};

/* A hit's working memory, followed by the contents of its record. */
struct scratch {
	__u64 is_busy;
	__u64 used;    /* bytes of contents */
	__u64 outcome; /* of a LOOP */
	__u64 slot;
	__u64 unchecked; /* bytes sent since it last looked at how full the ring is */
	__u64 return_slot;
	struct entry_key key;
	__u64 stack_low, stack_high; /* what a goroutine uses of its stack; else both are 0 */
	__u64 states[ABI_PATTERN_WORDS];
	struct path_walk walk;
	union {
		struct cgroup_walk cgroup;
		struct strings_walk strings;
		struct packet_walk packet;
	};
	struct stack_walk stack;
	__u64 user_frames_at; /* the offset of the user stack's item */
	__u64 walk_digest;    /* of those frames; 0 if the stack needs no copy */
	__u64 stacks_sent, prefix_count;
	struct cached_folio folio;
	__u64 copied; /* bytes of a text that is read page by page */
	__u64 root_key, stack_pointer;
	__u64 frame_pointer, link; /* of a hit in a program, where there is a link register */
	__u32 placement, chunk_hint;
	struct cell passes; /* at a root's return: its condition */
	struct root_end root_end;
	struct entry_state entry;
	struct cell written[WATCHED_CELLS];
	struct pairing pairing;
	struct cell measured[ABI_MEASURES], signs; /* a bit for each measure that is signed */
	struct running_totals zeros;
	struct cell cells[ABI_CELLS];       /* results that a routine uses more than once */
	__u64 temporaries[ABI_TEMPORARIES]; /* left operands that wait for their right ones */
	struct record_header header;
	__u8 contents[];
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

struct kernel_offsets {
	__u8 knows[OFFSET_GROUPS];
	__u32 of[LAYOUT_FIELDS];
};

struct page_cache_settings {
	__u64 first_page, direct_map; /* the addresses of the kernel's pointers to those */
	__u64 top_shift; /* and of the bits that an entry of the first page table covers, or 0 */
	__u64 physical_zero; /* with `is_fixed`: where page tables find physical address 0, or 0 */
	__u32 uptodate_bit;
	__u16 page_shift;
	__u16 is_fixed; /* the first three are what such variables would hold */
};

struct scope_settings {
	__u64 namespace_device, namespace_inode; /* 0 in the first PID namespace */
	__u64 cgroup;                            /* its ID, or 0 */
	__u32 own_pid;
	__u32 command, only_pid, uid;
	__u32 uprobe_pid; /* the only process that gets uprobes at first, or 0 */
	__u8 limits_tasks, has_pids, has_tids, has_uid, has_cpus;
	__u8 follows, follows_ids; /* new tasks: the command's at least; those of the IDs too */
	__u8 has_tests;            /* of the user, the CPU or the cgroup */
	__u64 cpus[ABI_CPU_WORDS];
};

struct start_settings {
	__u8 key_words; /* 0 if the plan has no pairs */
	__u8 kept_count;
	__u8 keeps_task; /* and the stacks that the plan has */
	__u8 keeps_caller, lists_unmatched;
	__u8 can_grow;         /* into the map `more_starts` */
	__u32 room, size;      /* of a start's contents; of all of it */
	__u32 stack_number_at; /* in a start; 0 if it has none */
	__u32 place_mask;
	__u32 spare_at; /* in a scratch slot */
};

struct root_settings {
	__u8 is_on, in_go;
	__u8 holds;            /* the events inside a call wait for its return */
	__u8 reports;          /* the tracer wants the record of each call that passes */
	__u8 follows_calls;    /* and of the nested ones; only the root's have stacks */
	__u8 marks_callees;    /* a hold tells where each callee begins */
	__u8 shows_unfinished; /* the hold of a call that never returns is wanted */
	__u32 chunk_shift, chunk_mask, most_chunks; /* the last is for one hold */
	/* The count is per CPU, or with no `cpu_offsets` a member of the task; 0 if it is not
	 * known. */
	__u64 preempt_count, cpu_offsets;
};

/* Read-only in a loaded program, so that what is not used can be pruned. */
struct settings {
	/* Of this load. */
	__u8 is_trampoline, is_tracepoint, is_user, is_multi, is_sleepable;
	__u8 is_graph;                /* a multi link that runs on the function graph tracer */
	__u8 watch_size, watch_index; /* of a watchpoint's variable; else the size is 0 */
	__u8 is_return, is_entry_probe;
	__u8 counts_runs;
	__u8 counts_calls;    /* the entry probe checks that the return probe has hooked the call */
	__u8 saves_entries;   /* some cookie has COOKIE_SAVES_ENTRY */
	__u8 reads_task;      /* members of the current task can be read with no helper */
	__u8 has_one_site;    /* whose cookie is `cookie` */
	__u8 has_breakpoints; /* which see a function before it returns, where a hook sees it after
			       */
	__u8 has_unsure;      /* some cookie has COOKIE_IS_UNSURE */
	__u8 has_goroutines;  /* some cookie has COOKIE_IN_GO */
	__u8 has_starts, has_ends, has_root, has_callees, has_inner_at_root;
	__u8 has_other_roles; /* than the root */
	__u8 is_session;
	__u8 is_wide;        /* in place of COOKIE_IS_WIDE, where links have no cookies */
	__u8 saves_caller;   /* in the cell for that */
	__u8 argument_words; /* of a trampoline's function */
	__u64 cookie;
	/* For fexit where programs are preempted: the per-CPU count of the entry probe's skips. */
	__u64 entry_skips, cpu_offsets;

	/* Of the whole run. */
	__u8 lacks[EXTENSIONS];
	__u8 has_caller_cell; /* among the values of `entries`, for a kretprobe that lacks its ip */
	__u32 registers_at;   /* in a task's kernel stack, where no helper tells; or 0 */
	__u8 kernel_stack, user_stack, measures_time, reads_now;
	__u8 aggregates, by_comm, by_pid, by_caller, has_prefixes;
	__u8 has_sums, measures[ABI_MEASURES]; /* ABI_HAS_* */
	__u32 cpu_count, slot_count, site_count;
	__u32 row_mask;    /* gives a CPU's row of counters */
	__u32 stack_limit; /* frames */
	__u32 stack_copy;  /* bytes of the user stack that follow its frames in an event, or 0 */
	__u32 text_room;   /* unless 0, text and bytes are cut when the contents reach this size */
	__u32 contents_room;          /* no item starts beyond this */
	__u32 item_room;              /* no fetch writes more than this */
	__u32 entry_size, entry_room; /* of each value of `entries`, and how many it surely holds */
	__u32 chunk_size;
	__u32 quick_at; /* where a slot has its quick_totals, or 0 */
	__u64 ring_size, rate, sample, max_events;
	struct cgroup_place cgroup_root; /* of the tracer's cgroup namespace */
	struct start_settings starts;
	struct root_settings roots;
	struct page_cache_settings page_cache;
	struct scope_settings scope;
	struct kernel_offsets offsets;
};

_Static_assert(sizeof(struct counters) % 64 == 0, "rows of counters must not share cache lines");
_Static_assert(sizeof(struct record_header) == 48, "struct record_header has padding");
_Static_assert(sizeof(struct item) == 4, "struct item has padding");
_Static_assert(sizeof(struct scratch) == __builtin_offsetof(struct scratch, contents),
	       "the contents must follow the header");
