#include "elf/mappings.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/path.h"

#define DELETED " (deleted)"

enum {
	MAX_MAPS_SIZE = 256 * 1024 * 1024
};

static void add_line(struct arena *arena, uint32_t pid, const char *line, bool only_files,
		     code_mapping_vector *mappings)
{
	struct code_mapping mapping = {.pid = pid};
	char rights[5];
	int name_at = 0;

	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n",
		   &mapping.start, &mapping.end, rights, &mapping.offset, &mapping.inode,
		   &name_at) != 5 ||
	    !strchr(rights, 'x') || (only_files && line[name_at] != '/'))
		return;
	const char *name = line + name_at;

	mapping.is_deleted = ends_with(name, DELETED);
	mapping.name = arena_strndup(arena, name,
				     strlen(name) - (mapping.is_deleted ? strlen(DELETED) : 0));
	vector_push(arena, mappings, mapping);
}

void process_list_threads(struct arena *arena, pid_t pid, string_vector *threads)
{
	DIR *folder = opendir(arena_printf(arena, "/proc/%d/task", pid));

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		if (*entry->d_name != '.')
			vector_push(arena, threads, arena_strdup(arena, entry->d_name));
	}
	if (folder)
		closedir(folder);
}

pid_t process_live_thread(pid_t pid)
{
	CLEANUP_ARENA struct arena arena = {0};
	string_vector threads = {0};
	char byte;

	if (readlink(arena_printf(&arena, "/proc/%d/exe", pid), &byte, 1) < 0 && errno == ENOENT)
		process_list_threads(&arena, pid, &threads);
	vector_for_each(thread, &threads) {
		if (readlink(arena_printf(&arena, "/proc/%s/exe", *thread), &byte, 1) > 0)
			return (pid_t)strtol(*thread, NULL, 10);
	}
	return pid;
}

static struct error *read_mappings(struct arena *arena, uint32_t pid, bool only_files,
				   code_mapping_vector *mappings)
{
	const char *path = arena_printf(arena, "/proc/%d/maps", process_live_thread((pid_t)pid));
	CLEANUP_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	CLEANUP_TEXT struct text text = {0};

	if (fd < 0 && errno == ENOENT)
		return error_new("there is no process %" PRIu32, pid);
	if (fd < 0)
		return error_hint(error_system(errno, "cannot read %s", path),
				  "another user's process takes CAP_SYS_PTRACE");
	TRY(file_read_fd(fd, path, MAX_MAPS_SIZE, &text));
	text_string(&text);
	for (char *rest = text.data; rest;)
		add_line(arena, pid, strsep(&rest, "\n"), only_files, mappings);
	return NULL;
}

bool process_may_write(uint32_t pid, uint64_t address)
{
	CLEANUP_ARENA struct arena arena = {0};
	CLEANUP_TEXT struct text text = {0};
	CLEANUP_ERROR struct error *error = file_read(
		arena_printf(&arena, "/proc/%" PRIu32 "/maps", pid), MAX_MAPS_SIZE, &text);

	text_string(&text);
	for (char *rest = error ? NULL : text.data; rest;) {
		uint64_t start, end;
		char rights[5];

		if (sscanf(strsep(&rest, "\n"), "%" SCNx64 "-%" SCNx64 " %4s", &start, &end,
			   rights) == 3 &&
		    start <= address && address < end)
			return rights[1] == 'w';
	}
	return false;
}

const char *process_root(struct arena *arena, uint32_t pid)
{
	return arena_printf(arena, "/proc/%d/root", process_live_thread((pid_t)pid));
}

static bool has_inode(const char *path, uint64_t inode)
{
	struct stat status;

	return stat(path, &status) == 0 && status.st_ino == inode;
}

struct error *code_mappings_read(struct arena *arena, uint32_t pid, code_mapping_vector *mappings)
{
	return read_mappings(arena, pid, true, mappings);
}

struct error *code_mappings_read_all(struct arena *arena, uint32_t pid,
				     code_mapping_vector *mappings)
{
	return read_mappings(arena, pid, false, mappings);
}

const char *code_mapping_path(struct arena *arena, const struct code_mapping *mapping)
{
	const char *rooted =
		arena_printf(arena, "%s%s", process_root(arena, mapping->pid), mapping->name);
	const char *program = arena_printf(arena, "/proc/%" PRIu32 "/exe", mapping->pid);
	const char *exact = arena_printf(arena, "/proc/%" PRIu32 "/map_files/%" PRIx64 "-%" PRIx64,
					 mapping->pid, mapping->start, mapping->end);

	/* Only CAP_SYS_ADMIN may follow map_files. Others go by the inode's number. */
	if (!has_inode(exact, mapping->inode) && has_inode(rooted, mapping->inode))
		exact = rooted;
	else if (access(exact, F_OK) && has_inode(program, mapping->inode))
		exact = program;
	else if (access(exact, F_OK))
		return NULL;
	return path_same_file(exact, mapping->name) ? mapping->name
	       : path_same_file(exact, rooted)      ? rooted
						    : exact;
}
