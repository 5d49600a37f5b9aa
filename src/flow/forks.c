#include "flow/forks.h"

#include <fnmatch.h>
#include <sys/stat.h>

#include "flow/program_code.h"

/* Besides those that start a process or end the first thread: those that may bring in such code. */
static bool may_start_process(const char *function)
{
	static const char *const globs[] = {
		"*[fF]ork", "forkpty",   "*clone",       "clone3",         "*_spawn*", "system",
		"popen",    "daemon",    "wordexp",      "exec[lv]*",      "fexecve",  "dlopen",
		"dlmopen",  "thrd_exit", "pthread_exit", "pthread_cancel",
	};

	for (size_t i = 0; i < ARRAY_SIZE(globs); i++) {
		if (fnmatch(globs[i], function, 0) == 0)
			return true;
	}
	return false;
}

bool program_stays_one_process(const char *path)
{
	CLEANUP_PLAN struct plan plan = {0};
	__attribute__((cleanup(program_set_deinit))) struct program_set set = {.plan = &plan};
	struct stat status;

	/* The kernel drops a task's perf events when it gains privileges. */
	if (stat(path, &status) || status.st_mode & (S_ISUID | S_ISGID))
		return false;
	vector_push(&plan.arena, &plan.images,
		    (struct plan_image){.kind = IMAGE_USER, .name = path, .path = path});

	struct program_code *command = program_set_open(&set, 0);

	for (size_t i = 0; command && i < set.programs.count; i++) {
		struct program_code *program = set.programs.items[i];

		program_read_links(program);
		if (program->lacks_library || program->is_go || !command->libraries.count)
			return false;
		vector_for_each(slot, &program->slots) {
			if (slot->name && may_start_process(slot->name))
				return false;
		}
	}
	return command != NULL;
}
