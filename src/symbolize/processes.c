#include "symbolize/processes.h"

#include <dirent.h>
#include <inttypes.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "elf/mappings.h"

/* The `user_data` of a mapped file. */
struct opened_file {
	struct named_image image;
	uint32_t tried_pid; /* another process may still lead to a file that this one did not */
};

void processes_let_go(struct processes *processes, const char *path)
{
	const struct table *files = &processes->history.files;

	for (size_t i = 0; i < files->capacity; i++) {
		const struct mapped_file *file = files->entries[i].value;
		const struct opened_file *opened = file ? file->user_data : NULL;

		if (opened && opened->image.binary &&
		    path_same_file(opened->image.binary->path, path))
			binary_let_go_of_file(opened->image.binary);
	}
}

void processes_deinit(struct processes *processes)
{
	const struct table *files = &processes->history.files;

	for (size_t i = 0; i < files->capacity; i++) {
		const struct mapped_file *file = files->entries[i].value;

		if (file && file->user_data)
			named_image_deinit(&((struct opened_file *)file->user_data)->image);
	}
	process_events_close(processes->events);
	history_deinit(&processes->history);
	arena_deinit(&processes->recent_arena);
}

/* Adds what a process has mapped now, dated to its start. One that is gone has nothing. */
static void read_present_mappings(struct processes *processes, uint32_t pid)
{
	CLEANUP_ARENA struct arena scratch = {0};
	code_mapping_vector mappings = {0};
	CLEANUP_ERROR struct error *error = code_mappings_read_all(&scratch, pid, &mappings);
	struct history *history = &processes->history;
	struct mapping known;

	vector_for_each(mapping, &mappings) {
		if (history_find(history, pid, UINT64_MAX, mapping->start, &known) ==
		    HISTORY_INCOMPLETE)
			history_add(history, &(struct process_event){
						     .kind = PROCESS_MAP,
						     .pid = pid,
						     .time_ns = history_present_time(history, pid),
						     .start = mapping->start,
						     .end = mapping->end,
						     .offset = mapping->offset,
						     .path = mapping->name,
						     .inode = mapping->inode,
					     });
	}
}

static void read_all_processes(struct processes *processes)
{
	DIR *folder = opendir("/proc");

	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		uint32_t pid = (uint32_t)strtoul(entry->d_name, NULL, 10);

		if (pid)
			read_present_mappings(processes, pid);
	}
	if (folder)
		closedir(folder);
}

static uint32_t process_of_thread(pid_t tid)
{
	static const char label[] = "\nTgid:";
	CLEANUP_ARENA struct arena scratch = {0};
	CLEANUP_TEXT struct text status = {0};
	CLEANUP_ERROR struct error *error =
		file_read(arena_printf(&scratch, "/proc/%d/status", tid), 1 << 20, &status);
	const char *line = error ? NULL : strstr(text_string(&status), label);

	return line ? (uint32_t)strtoul(line + strlen(label), NULL, 10) : (uint32_t)tid;
}

void processes_watch(struct processes *processes, const pid_t *pids, size_t count, bool everyone)
{
	CLEANUP_ERROR struct error *error = process_events_open(&processes->events);

	if (error) {
		log_note("user addresses get names only while their process lives: %s",
			 error->message);
		return;
	}
	if (everyone)
		read_all_processes(processes);
	for (size_t i = 0; i < count && !everyone; i++)
		read_present_mappings(processes, process_of_thread(pids[i]));
}

static void take_event(void *context, const struct process_event *event)
{
	struct processes *processes = context;

	if (event->kind == PROCESS_EVENTS_LOST && !processes->history.loss_end_ns)
		log_warning("processes start faster than they can be followed; some user addresses "
			    "will lack names");
	history_add(&processes->history, event);
}

void processes_poll(struct processes *processes)
{
	processes->polled_ns = clock_now_ns();
	if (processes->events)
		process_events_drain(processes->events, take_event, processes);
	/* With no events, nothing says that what was read is still true. */
	if (processes->events && processes->polled_ns - processes->recent_since_ns < NS_PER_SECOND)
		return;
	if (!processes->events)
		history_forget_processes(&processes->history);
	arena_deinit(&processes->recent_arena);
	processes->recently_read = (struct table){0};
	processes->recent_since_ns = processes->polled_ns;
}

bool processes_find_code(struct processes *processes, uint32_t pid, uint64_t time_ns,
			 uint64_t address, struct mapping *found)
{
	if (processes->events && (!time_ns || time_ns >= processes->polled_ns))
		processes_poll(processes);
	enum history_answer answer =
		history_find(&processes->history, pid, time_ns, address, found);

	if (answer == HISTORY_INCOMPLETE && pid) {
		void **was_read = table_slot(&processes->recent_arena, &processes->recently_read,
					     &pid, sizeof(pid));

		if (*was_read)
			return false;
		*was_read = processes;
		read_present_mappings(processes, pid);
		answer = history_find(&processes->history, pid, time_ns, address, found);
	}
	return answer == HISTORY_FOUND;
}

bool processes_find(struct processes *processes, uint32_t pid, uint64_t time_ns, uint64_t address,
		    struct mapping *found)
{
	return processes_find_code(processes, pid, time_ns, address, found) && found->file;
}

/* Opens `path` if it is the file that was mapped, and not one that has taken its name. */
static struct binary *open_if_same(const char *path, const struct mapped_file *file)
{
	struct binary *binary;
	struct stat status;

	if (stat(path, &status) < 0 || (!file->build_id && status.st_ino != file->inode))
		return NULL;
	CLEANUP_ERROR struct error *error = binary_open(path, &binary);

	if (error) {
		log_verbose("no names from %s", error->message);
		return NULL;
	}
	if (!file->build_id || (binary->build_id && equals(binary->build_id, file->build_id)))
		return binary;
	binary_close(binary);
	return NULL;
}

/* Every 64-bit process has the same vDSO, which ends with its section headers. */
static struct binary *open_vdso(void)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	CLEANUP_CLOSE int fd = memfd_create("vdso", MFD_CLOEXEC);
	CLEANUP_ARENA struct arena scratch = {0};
	struct binary *binary = NULL;

	if (header &&
	    write(fd, header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize) > 0)
		warn_of_missing_names(
			binary_open(arena_printf(&scratch, "/proc/self/fd/%d", fd), &binary));
	return binary;
}

/* The files of a process that has left its container are still under the root of an ancestor. */
static uint32_t nearest_alive(const struct history *history, uint32_t pid)
{
	CLEANUP_ARENA struct arena scratch = {0};
	uint32_t ancestor = pid;

	for (int i = 0; ancestor && i < MAX_ANCESTORS;
	     i++, ancestor = history_parent(history, ancestor)) {
		if (access(process_root(&scratch, ancestor), F_OK) == 0)
			return ancestor;
	}
	return pid;
}

static struct binary *open_mapped_file(uint32_t pid, const char *root,
				       const struct mapping *mapping)
{
	CLEANUP_ARENA struct arena scratch = {0};
	const struct mapped_file *file = mapping->file;
	const char *const paths[] = {
		file->path,
		arena_printf(&scratch, "%s%s", root, file->path),
		arena_printf(&scratch, "/proc/%" PRIu32 "/map_files/%" PRIx64 "-%" PRIx64, pid,
			     mapping->start, mapping->end),
		arena_printf(&scratch, "/proc/%" PRIu32 "/exe", pid),
	};
	struct binary *binary = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(paths) && !binary; i++)
		binary = open_if_same(paths[i], file);
	return binary;
}

struct named_image *processes_image(struct processes *processes, uint32_t pid,
				    const struct mapping *mapping)
{
	struct arena *arena = &processes->history.file_arena;

	if (!mapping->file->user_data)
		mapping->file->user_data = arena_alloc(arena, 1, sizeof(struct opened_file));
	struct opened_file *opened = mapping->file->user_data;

	if (opened->image.binary || opened->tried_pid == pid)
		return &opened->image;
	const char *root = process_root(arena, nearest_alive(&processes->history, pid));
	struct binary *binary = equals(mapping->file->path, VDSO_PATH)
					? open_vdso()
					: open_mapped_file(pid, root, mapping);

	opened->tried_pid = pid;
	if (binary) {
		const struct debug_search search = {processes->symfs, root, false};

		named_image_init(&opened->image, binary, &search, processes->use_dwarf);
		opened->image.rules.is_vdso = equals(mapping->file->path, VDSO_PATH);
	}
	return &opened->image;
}
