/*
 * A 32-bit program makes most calls through the 64-bit entry itself, or through a compat entry of
 * the same name and with the same arguments. The table lists the rest, as syscall_32.tbl has them.
 */
#include "arch/aarch64/aarch64.h"
#include "arch/compat_rows.h"

#define PREFIX "__arm64_"

/* clang-format off */
#define COMPAT(call) PLAIN(call, "compat_sys_" call)
#define AARCH32(call, name, words) MOVED(call, "compat_sys_aarch32_" name, words)
#define TIME32(call) PLAIN(call, "sys_" call "_time32")
#define TIME32_SHORT(call) PLAIN(call, "sys_" call "32")
#define COMPAT_TIME32(call) \
	PLAIN(call, "compat_sys_" call "_time32"), PLAIN(call, "compat_sys_" call "_time64")
#define ID16(call, words) MOVED(call, "sys_" call "16", words)

static const struct compat_row rows[] = {
	/* 64-bit numbers, which start in an even register, and signed longs. */
	AARCH32("pread64", "pread64", "1 2 3 5:6"),
	AARCH32("pwrite64", "pwrite64", "1 2 3 5:6"),
	AARCH32("readahead", "readahead", "1 3:4 5"),
	AARCH32("fadvise64_64", "fadvise64_64", "1 3:4 5:6 2"),
	AARCH32("fallocate", "fallocate", "1 2 3:4 5:6"),
	AARCH32("sync_file_range", "sync_file_range2", "1 3:4 5:6 2"),
	AARCH32("truncate", "truncate64", "1 3:4"), MOVED("truncate", "compat_sys_truncate", "1 2s"),
	AARCH32("ftruncate", "ftruncate64", "1 3:4"),
	MOVED("ftruncate", "compat_sys_ftruncate", "1 2s"),
	MOVED("preadv", "compat_sys_preadv", "1 2 3 4:5 0"),
	MOVED("pwritev", "compat_sys_pwritev", "1 2 3 4:5 0"),
	MOVED("preadv2", "compat_sys_preadv2", "1 2 3 4:5 0 6"),
	MOVED("pwritev2", "compat_sys_pwritev2", "1 2 3 4:5 0 6"),
	MOVED("fanotify_mark", "compat_sys_fanotify_mark", "1 2 3:4 5 6"),
	MOVED("lookup_dcookie", "compat_sys_lookup_dcookie", "1:2 3 4"),
	MOVED("lseek", "compat_sys_lseek", "1 2s 3"),
	AS("lseek", "sys_llseek", .arguments = "1 3:2 5", .has_other_result = true),
	MOVED("ptrace", "compat_sys_ptrace", "1s 2s 3 4"),
	MOVED("io_submit", "compat_sys_io_submit", "1 2s 3"),
	MOVED("io_getevents", "sys_io_getevents_time32", "1 2s 3s 4 5"),
	MOVED("io_pgetevents", "compat_sys_io_pgetevents", "1 2s 3s 4 5 6"),
	MOVED("io_pgetevents", "compat_sys_io_pgetevents_time64", "1 2s 3s 4 5 6"),
	MOVED("msgrcv", "compat_sys_msgrcv", "1 2 3 4s 5"),

	/* Other orders, units and names. */
	AARCH32("mmap", "mmap2", "1 2 3 4 5 6p"),
	PLAIN("arm64_personality", "sys_personality"),
	COMPAT("fcntl"), PLAIN("fcntl", "compat_sys_fcntl64"),
	COMPAT("newstat"), PLAIN("newstat", "sys_stat64"),
	COMPAT("newlstat"), PLAIN("newlstat", "sys_lstat64"),
	COMPAT("newfstat"), PLAIN("newfstat", "sys_fstat64"),
	PLAIN("newfstatat", "sys_fstatat64"),
	COMPAT("statfs"), AARCH32("statfs", "statfs64", "1 3"),
	COMPAT("fstatfs"), AARCH32("fstatfs", "fstatfs64", "1 3"),
	PLAIN("sendfile64", "compat_sys_sendfile"),
	COMPAT("rt_sigaction"), MOVED("rt_sigaction", "compat_sys_sigaction", "1 2 3 -"),
	COMPAT("rt_sigprocmask"), MOVED("rt_sigprocmask", "compat_sys_sigprocmask", "1 2 3 -"),
	COMPAT("rt_sigpending"), MOVED("rt_sigpending", "compat_sys_sigpending", "1 -"),
	COMPAT("rt_sigreturn"), PLAIN("rt_sigreturn", "compat_sys_sigreturn"),
	MOVED("sendto", "sys_send", "1 2 3 4 0 0"),
	COMPAT("recvfrom"), MOVED("recvfrom", "compat_sys_recv", "1 2 3 4 0 0"),
	PLAIN("semctl", "compat_sys_old_semctl"), PLAIN("msgctl", "compat_sys_old_msgctl"),
	PLAIN("shmctl", "compat_sys_old_shmctl"),

	/* Times of 32 bits. */
	TIME32("utimes"), TIME32("futimesat"), TIME32("nanosleep"), TIME32("adjtimex"),
	TIME32("futex"), TIME32("utimensat"), TIME32("clock_getres"), TIME32("clock_nanosleep"),
	TIME32("mq_timedsend"), TIME32("mq_timedreceive"), TIME32("sched_rr_get_interval"),
	TIME32("semtimedop"),
	TIME32_SHORT("clock_gettime"), TIME32_SHORT("clock_settime"), TIME32_SHORT("clock_adjtime"),
	TIME32_SHORT("timer_gettime"), TIME32_SHORT("timer_settime"),
	TIME32_SHORT("timerfd_gettime"), TIME32_SHORT("timerfd_settime"),
	COMPAT_TIME32("ppoll"), COMPAT_TIME32("pselect6"), COMPAT_TIME32("rt_sigtimedwait"),
	COMPAT_TIME32("recvmmsg"),

	/* IDs of 16 bits. */
	ID16("chown", "1 2i 3i"), ID16("lchown", "1 2i 3i"), ID16("fchown", "1 2i 3i"),
	ID16("setuid", "1i"), ID16("setgid", "1i"), ID16("setfsuid", "1i"), ID16("setfsgid", "1i"),
	ID16("setreuid", "1i 2i"), ID16("setregid", "1i 2i"),
	ID16("setresuid", "1i 2i 3i"), ID16("setresgid", "1i 2i 3i"),
	ID16("getresuid", NULL), ID16("getresgid", NULL),
	ID16("getgroups", NULL), ID16("setgroups", NULL),
	ID16("getuid", NULL), ID16("geteuid", NULL), ID16("getgid", NULL), ID16("getegid", NULL),
};
/* clang-format on */

static const char *of_symbol(const char *symbol, enum syscall_abi *abi)
{
	if (!starts_with(symbol, PREFIX))
		return NULL;

	const char *call = symbol + strlen(PREFIX);
	const bool is_compat = starts_with(call, "compat_sys_");

	*abi = is_compat ? SYSCALL_32_BIT : SYSCALL_NATIVE;
	return (is_compat || starts_with(call, "sys_")) && !strchr(call, '.') ? call : NULL;
}

static bool listed_entries(struct arena *arena, const char *name, syscall_entry_vector *found)
{
	const size_t before = found->count;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		if (equals(rows[i].call, name))
			compat_add_entry(arena, rows[i].entry, SYSCALL_32_BIT, PREFIX, found);
	return found->count > before;
}

static void plain_entries(struct arena *arena, const char *name, syscall_entry_vector *found)
{
	const struct syscall_entry entry = {.symbol = name};

	compat_add_entry(arena, entry, SYSCALL_32_BIT, PREFIX "compat_sys_", found);
	compat_add_entry(arena, entry, SYSCALL_32_BIT, PREFIX "sys_", found);
}

/* Both kinds of program use the first registers. */
static uint32_t word_offset(enum syscall_abi abi, uint64_t word)
{
	(void)abi;
	return a64_registers.all[word].offset;
}

/* Offset 0 is also how a pointer in the call's own first argument is followed. */
static bool is_saved_offset(uint64_t offset)
{
	return offset % WORD_SIZE == 0 && offset && offset <= a64_registers.all[A64_PSTATE].offset;
}

const struct syscall_table a64_syscalls = {
	.prefix = PREFIX "sys_",
	.renamed = {{"personality", "arm64_personality"}, {"fadvise64", "fadvise64_64"}},
	.only_compat = " open creat mkdir rmdir mknod link unlink symlink readlink rename chmod "
		       "chown lchown access "
		       "newstat newlstat pipe dup2 fork vfork poll select pause getpgrp "
		       "epoll_create epoll_wait "
		       "inotify_init eventfd signalfd getdents utimes futimesat ",
	.of_symbol = of_symbol,
	.listed_entries = listed_entries,
	.plain_entries = plain_entries,
	.word_offset = word_offset,
	.is_saved_offset = is_saved_offset,
};
