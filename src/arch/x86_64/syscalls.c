/*
 * Most calls have one ia32 entry, of their own name and with the same arguments. The tables list
 * the rest. They describe the ABIs, which do not change, and new calls need no rows.
 */
#include "arch/compat_rows.h"
#include "arch/x86_64/x86_64.h"

#define IA32_PREFIX "__ia32_"
#define X64_PREFIX "__x64_"
#define OLD_X32_PREFIX "__x32_" /* before Linux 5.15 */

/* clang-format off */
/* A call with an old form beside that of its own name. */
#define ALSO(call, old) PLAIN(call, "sys_" call), PLAIN(call, old)
#define TIME32(call) ALSO(call, "sys_" call "_time32")
#define TIME32_SHORT(call) ALSO(call, "sys_" call "32")
#define COMPAT_TIME32(call) \
	PLAIN(call, "compat_sys_" call "_time32"), PLAIN(call, "compat_sys_" call "_time64")
#define ID16(call, words) PLAIN(call, "sys_" call), MOVED(call, "sys_" call "16", words)
#define SOCKETCALL(call, number, words, types) \
	AS(call, "compat_sys_socketcall", .arguments = (words), .typed_as = (types), .block = 2, \
	   .selector = (number))
#define SOCKET(call, number, words) \
	PLAIN(call, "sys_" call), SOCKETCALL(call, number, words, "sys_" call)
#define COMPAT_SOCKET(call, number, words) \
	PLAIN(call, "compat_sys_" call), SOCKETCALL(call, number, words, "compat_sys_" call)
#define IPC(call, number, words, types) \
	AS(call, "compat_sys_ipc", .arguments = (words), .typed_as = (types), .selector = (number))

static const struct compat_row ia32_rows[] = {
	/* 64-bit numbers in two registers, and signed longs. */
	MOVED("pread64", "sys_ia32_pread64", "1 2 3 4:5"),
	MOVED("pwrite64", "sys_ia32_pwrite64", "1 2 3 4:5"),
	MOVED("preadv", "compat_sys_preadv", "1 2 3 4:5 0"),
	MOVED("pwritev", "compat_sys_pwritev", "1 2 3 4:5 0"),
	MOVED("preadv2", "compat_sys_preadv2", "1 2 3 4:5 0 6"),
	MOVED("pwritev2", "compat_sys_pwritev2", "1 2 3 4:5 0 6"),
	MOVED("readahead", "sys_ia32_readahead", "1 2:3 4"),
	MOVED("fadvise64", "sys_ia32_fadvise64", "1 2:3 4 5"),
	MOVED("fadvise64", "sys_ia32_fadvise64_64", "1 2:3 4:5 6"),
	MOVED("fallocate", "sys_ia32_fallocate", "1 2 3:4 5:6"),
	MOVED("sync_file_range", "sys_ia32_sync_file_range", "1 2:3 4:5 6"),
	MOVED("fanotify_mark", "compat_sys_fanotify_mark", "1 2 3:4 5 6"),
	MOVED("lookup_dcookie", "compat_sys_lookup_dcookie", "1:2 3 4"),
	MOVED("truncate", "compat_sys_truncate", "1 2s"),
	MOVED("truncate", "sys_ia32_truncate64", "1 2:3"),
	MOVED("ftruncate", "compat_sys_ftruncate", "1 2s"),
	MOVED("ftruncate", "sys_ia32_ftruncate64", "1 2:3"),
	MOVED("lseek", "compat_sys_lseek", "1 2s 3"),
	AS("lseek", "sys_llseek", .arguments = "1 3:2 5", .has_other_result = true),
	MOVED("ptrace", "compat_sys_ptrace", "1s 2s 3 4"),
	MOVED("io_submit", "compat_sys_io_submit", "1 2s 3"),
	MOVED("io_getevents", "sys_io_getevents_time32", "1 2s 3s 4 5"),
	MOVED("io_pgetevents", "compat_sys_io_pgetevents", "1 2s 3s 4 5 6"),
	MOVED("io_pgetevents", "compat_sys_io_pgetevents_time64", "1 2s 3s 4 5 6"),

	/* Other orders, units and names. */
	MOVED("clone", "compat_sys_ia32_clone", "1 2 3 5 4"),
	MOVED("mmap", "sys_mmap_pgoff", "1 2 3 4 5 6p"),
	AS("mmap", "compat_sys_ia32_mmap", .arguments = "1 2 3 4 5 6", .block = 1,
	   .typed_as = "sys_mmap"),
	PLAIN("select", "compat_sys_select"),
	AS("select", "compat_sys_old_select", .arguments = "1 2 3 4 5", .block = 1,
	   .typed_as = "compat_sys_select"),
	PLAIN("wait4", "compat_sys_wait4"), MOVED("wait4", "sys_waitpid", "1 2 3 0"),
	PLAIN("umount", "sys_umount"), MOVED("umount", "sys_oldumount", "1 0"),
	PLAIN("fcntl", "compat_sys_fcntl64"),
	PLAIN("newstat", "compat_sys_newstat"), PLAIN("newstat", "compat_sys_ia32_stat64"),
	PLAIN("newstat", "sys_stat"),
	PLAIN("newlstat", "compat_sys_newlstat"), PLAIN("newlstat", "compat_sys_ia32_lstat64"),
	PLAIN("newlstat", "sys_lstat"),
	PLAIN("newfstat", "compat_sys_newfstat"), PLAIN("newfstat", "compat_sys_ia32_fstat64"),
	PLAIN("newfstat", "sys_fstat"),
	PLAIN("newfstatat", "compat_sys_ia32_fstatat64"),
	PLAIN("statfs", "compat_sys_statfs"), MOVED("statfs", "compat_sys_statfs64", "1 3"),
	PLAIN("fstatfs", "compat_sys_fstatfs"), MOVED("fstatfs", "compat_sys_fstatfs64", "1 3"),
	ALSO("newuname", "sys_uname"), PLAIN("newuname", "sys_olduname"),
	ALSO("epoll_pwait", "compat_sys_epoll_pwait"), /* which the i386 table does not use */
	ALSO("sendfile64", "compat_sys_sendfile"),
	PLAIN("getrlimit", "compat_sys_getrlimit"), PLAIN("getrlimit", "compat_sys_old_getrlimit"),
	PLAIN("getdents", "compat_sys_getdents"), MOVED("getdents", "compat_sys_old_readdir", "1 2 -"),
	PLAIN("rt_sigaction", "compat_sys_rt_sigaction"),
	MOVED("rt_sigaction", "compat_sys_sigaction", "1 2 3 -"),
	PLAIN("rt_sigprocmask", "compat_sys_rt_sigprocmask"),
	MOVED("rt_sigprocmask", "compat_sys_sigprocmask", "1 2 3 -"),
	PLAIN("rt_sigpending", "compat_sys_rt_sigpending"),
	MOVED("rt_sigpending", "compat_sys_sigpending", "1 -"),
	PLAIN("rt_sigreturn", "compat_sys_rt_sigreturn"),
	PLAIN("rt_sigreturn", "compat_sys_sigreturn"),

	/* Times of 32 bits. */
	PLAIN("time", "sys_time32"), PLAIN("utime", "sys_utime32"),
	PLAIN("utimes", "sys_utimes_time32"), PLAIN("futimesat", "sys_futimesat_time32"),
	PLAIN("nanosleep", "sys_nanosleep_time32"), PLAIN("adjtimex", "sys_adjtimex_time32"),
	TIME32("futex"), TIME32("utimensat"), TIME32("clock_getres"), TIME32("clock_nanosleep"),
	TIME32("mq_timedsend"), TIME32("mq_timedreceive"), TIME32("sched_rr_get_interval"),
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

	/* Through socketcall(2). */
	SOCKET("socket", 1, "1 2 3"), SOCKET("bind", 2, "1 2 3"), SOCKET("connect", 3, "1 2 3"),
	SOCKET("listen", 4, "1 2"), SOCKETCALL("accept", 5, "1 2 3", "sys_accept"),
	SOCKET("getsockname", 6, "1 2 3"), SOCKET("getpeername", 7, "1 2 3"),
	SOCKET("socketpair", 8, "1 2 3 4"),
	SOCKET("sendto", 11, "1 2 3 4 5 6"), SOCKETCALL("sendto", 9, "1 2 3 4 0 0", "sys_sendto"),
	COMPAT_SOCKET("recvfrom", 12, "1 2 3 4 5 6"),
	SOCKETCALL("recvfrom", 10, "1 2 3 4 0 0", "compat_sys_recvfrom"),
	SOCKET("shutdown", 13, "1 2"),
	SOCKET("setsockopt", 14, "1 2 3 4 5"), SOCKET("getsockopt", 15, "1 2 3 4 5"),
	COMPAT_SOCKET("sendmsg", 16, "1 2 3"), COMPAT_SOCKET("recvmsg", 17, "1 2 3"),
	SOCKET("accept4", 18, "1 2 3 4"),
	SOCKETCALL("recvmmsg", 19, "1 2 3 4 5", "compat_sys_recvmmsg_time32"),
	COMPAT_SOCKET("sendmmsg", 20, "1 2 3 4"),

	/* Through ipc(2). Where msgrcv has its buffer and type depends on a version. */
	IPC("semop", 1, "2 5 3", "sys_semop"),
	PLAIN("semget", "sys_semget"), IPC("semget", 2, "2 3 4", "sys_semget"),
	PLAIN("semctl", "compat_sys_semctl"), IPC("semctl", 3, "2 3 4 -", "compat_sys_semctl"),
	PLAIN("semtimedop", "sys_semtimedop"),
	IPC("semtimedop", 4, "2 5 3 6", "sys_semtimedop_time32"),
	PLAIN("msgsnd", "compat_sys_msgsnd"), IPC("msgsnd", 11, "2 5 3 4", "compat_sys_msgsnd"),
	MOVED("msgrcv", "compat_sys_msgrcv", "1 2 3 4s 5"),
	IPC("msgrcv", 12, "2 - 3 - 4", "compat_sys_msgrcv"),
	PLAIN("msgget", "sys_msgget"), IPC("msgget", 13, "2 3", "sys_msgget"),
	PLAIN("msgctl", "compat_sys_msgctl"), IPC("msgctl", 14, "2 3 5", "compat_sys_msgctl"),
	PLAIN("shmat", "compat_sys_shmat"),
	AS("shmat", "compat_sys_ipc", .arguments = "2 5 3", .typed_as = "compat_sys_shmat",
	   .selector = 21, .has_other_result = true),
	PLAIN("shmdt", "sys_shmdt"), IPC("shmdt", 22, "5", "sys_shmdt"),
	PLAIN("shmget", "sys_shmget"), IPC("shmget", 23, "2 3 4", "sys_shmget"),
	PLAIN("shmctl", "compat_sys_shmctl"), IPC("shmctl", 24, "2 3 5", "compat_sys_shmctl"),
};

#define X32(call) PLAIN(call, "compat_sys_" call)

/* Every other x32 call goes through the 64-bit entry. */
static const struct compat_row x32_rows[] = {
	X32("rt_sigaction"), X32("rt_sigpending"), X32("rt_sigqueueinfo"), X32("rt_tgsigqueueinfo"),
	X32("sigaltstack"), X32("ioctl"), X32("ptrace"), X32("waitid"), X32("kexec_load"),
	X32("execve"), X32("execveat"), X32("timer_create"), X32("mq_notify"),
	X32("recvfrom"), X32("sendmsg"), X32("recvmsg"), X32("sendmmsg"),
	X32("set_robust_list"), X32("get_robust_list"), X32("io_setup"), X32("io_submit"),
	PLAIN("rt_sigreturn", "compat_sys_x32_rt_sigreturn"),
	PLAIN("rt_sigtimedwait", "compat_sys_rt_sigtimedwait_time64"),
	PLAIN("recvmmsg", "compat_sys_recvmmsg_time64"),
	MOVED("preadv", "compat_sys_preadv64", "1 2 3 4 0"),
	MOVED("pwritev", "compat_sys_pwritev64", "1 2 3 4 0"),
	MOVED("preadv2", "compat_sys_preadv64v2", "1 2 3 4 0 5"),
	MOVED("pwritev2", "compat_sys_pwritev64v2", "1 2 3 4 0 5"),
};
/* clang-format on */

static const char *of_symbol(const char *symbol, enum syscall_abi *abi)
{
	bool is_ia32 = starts_with(symbol, IA32_PREFIX);

	if (!is_ia32 && !starts_with(symbol, X64_PREFIX) && !starts_with(symbol, OLD_X32_PREFIX))
		return NULL;
	const char *call = symbol + strlen(is_ia32 ? IA32_PREFIX : X64_PREFIX);
	bool is_compat = starts_with(call, "compat_sys_");

	*abi = is_ia32 ? SYSCALL_32_BIT : is_compat ? SYSCALL_X32 : SYSCALL_NATIVE;
	return (is_compat || starts_with(call, "sys_")) && !strchr(call, '.') ? call : NULL;
}

static bool listed_entries(struct arena *arena, const char *name, syscall_entry_vector *found)
{
	size_t before = found->count;

	for (size_t i = 0; i < ARRAY_SIZE(ia32_rows); i++)
		if (equals(ia32_rows[i].call, name))
			compat_add_entry(arena, ia32_rows[i].entry, SYSCALL_32_BIT, IA32_PREFIX,
					 found);
	bool is_complete = found->count > before;

	for (size_t i = 0; i < ARRAY_SIZE(x32_rows); i++)
		if (equals(x32_rows[i].call, name)) {
			compat_add_entry(arena, x32_rows[i].entry, SYSCALL_X32, X64_PREFIX, found);
			compat_add_entry(arena, x32_rows[i].entry, SYSCALL_X32, OLD_X32_PREFIX,
					 found);
		}
	return is_complete;
}

static void plain_entries(struct arena *arena, const char *name, syscall_entry_vector *found)
{
	const struct syscall_entry entry = {.symbol = name};

	compat_add_entry(arena, entry, SYSCALL_32_BIT, IA32_PREFIX "compat_sys_", found);
	compat_add_entry(arena, entry, SYSCALL_32_BIT, IA32_PREFIX "sys_", found);
}

static uint32_t word_offset(enum syscall_abi abi, uint64_t word)
{
	/* The syscall instruction overwrites cx, so r10 takes its place. */
	static const uint8_t wide[SYSCALL_ARGUMENTS] = {5, 4, 1, 10, 8, 9};
	static const uint8_t ia32[SYSCALL_ARGUMENTS] = {3, 2, 1, 4, 5, 6};

	return register_offset(abi == SYSCALL_32_BIT ? ia32[word] : wide[word]);
}

static bool is_saved_offset(uint64_t offset)
{
	/* Of the arguments, the sixth of ia32 is saved lowest. */
	return offset % WORD_SIZE == 0 &&
	       offset >= word_offset(SYSCALL_32_BIT, SYSCALL_ARGUMENTS - 1) &&
	       offset <= register_offset(X86_SP) + WORD_SIZE;
}

const struct syscall_table x86_syscalls = {
	.prefix = X64_PREFIX "sys_",
	.of_symbol = of_symbol,
	.listed_entries = listed_entries,
	.plain_entries = plain_entries,
	.word_offset = word_offset,
	.is_saved_offset = is_saved_offset,
};
