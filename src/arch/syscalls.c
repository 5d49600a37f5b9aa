#include "arch/syscalls.h"

const char *syscall_entry_name(const char *name)
{
	/* The entries under the plain names, where they exist, are in no 64-bit call table. */
	static const char *const renamed[][2] = {
		{"stat", "newstat"},   {"fstat", "newfstat"},      {"lstat", "newlstat"},
		{"uname", "newuname"}, {"sendfile", "sendfile64"}, {"umount2", "umount"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(renamed); i++)
		if (equals(name, renamed[i][0]))
			return renamed[i][1];
	for (size_t i = 0; arch->syscalls->renamed[i][0]; i++)
		if (equals(name, arch->syscalls->renamed[i][0]))
			return arch->syscalls->renamed[i][1];
	return name;
}

bool syscall_takes_nothing(const char *name)
{
	static const char *const names[] = {
		"fork",         "vfork",           "getpid",
		"getppid",      "gettid",          "getpgrp",
		"setsid",       "getuid",          "geteuid",
		"getgid",       "getegid",         "getuid16",
		"geteuid16",    "getgid16",        "getegid16",
		"inotify_init", "munlockall",      "ni_syscall",
		"pause",        "restart_syscall", "rseq_slice_yield",
		"rt_sigreturn", "sched_yield",     "sgetmask",
		"sync",         "uprobe",          "uretprobe",
		"vhangup",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (equals(name, names[i]))
			return true;
	return false;
}

struct passing syscall_passing(const struct syscall_entry *entry, uint64_t index)
{
	const char *word = entry->arguments;

	if (!word)
		return (struct passing){.kind = PASSED_WORD, .word = (uint32_t)index};
	for (; word && index; index--) {
		word = strchr(word, ' ');
		word = word ? word + 1 : NULL;
	}
	if (!word || *word == '-' || *word == '0')
		return (struct passing){.kind = word && *word == '0' ? PASSED_ZERO : PASSED_NOT};
	struct passing passing = {.kind = PASSED_WORD, .word = (uint32_t)(word[0] - '1')};

	if (word[1] == ':') {
		passing.kind = PASSED_HALVES;
		passing.high_word = (uint32_t)(word[2] - '1');
	} else if (word[1] == 's') {
		passing.kind = PASSED_SIGNED;
	} else if (word[1] == 'p') {
		passing.kind = PASSED_PAGES;
	} else if (word[1] == 'i') {
		passing.kind = PASSED_ID16;
	}
	return passing;
}
