#include "workload.h"

#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	EXIT_BROKEN = 99
};

static struct action *actions;

const char *own_folder(void);

/* Stands in for the C library's, whose readlink at the start would be a call that nobody asked for.
 */
const char *own_folder(void)
{
	return "/";
}

void action_register(struct action *action)
{
	action->next = actions;
	actions = action;
}

long must(long result, const char *what)
{
	if (result < 0)
		err(EXIT_BROKEN, "%s", what);
	return result;
}

long number(const char *text)
{
	char *end;

	errno = 0;
	long value = (long)strtoul(text, &end, 0);
	if (errno || end == text || *end)
		errx(EXIT_BROKEN, "'%s' is not a number", text);
	return value;
}

_Noreturn static void usage(void)
{
	fputs("usage: workload ACTION [, ACTION]...\n", stderr);
	for (const struct action *action = actions; action; action = action->next)
		fprintf(stderr, "  %s %s\n", action->name, action->usage);
	exit(EXIT_BROKEN);
}

static void run_action(char **words, int count)
{
	const struct action *action = actions;

	while (action && strcmp(action->name, words[0]) != 0)
		action = action->next;
	if (!action || count - 1 < action->least_arguments)
		usage();

	char **arguments = calloc((size_t)count, sizeof(*arguments));
	if (!arguments)
		err(EXIT_BROKEN, "calloc");
	memcpy(arguments, words + 1, (size_t)(count - 1) * sizeof(*arguments));
	action->run(arguments);
	free(arguments);
}

void run_actions(char **words)
{
	while (*words) {
		int count = 1;

		while (words[count] && strcmp(words[count], ",") != 0)
			count++;
		run_action(words, count);
		words += count + (words[count] != NULL);
	}
}

int main(int argc, char **argv)
{
	if (argc < 2)
		usage();
	run_actions(argv + 1);
	return 0;
}
