/*
 * The program that end-to-end cases trace: `workload ACTION ARG... [, ACTION ARG...]...`.
 * It is linked statically and prints nothing, so the only calls it makes are those asked for.
 * To add an action, define it with ACTION in any file of this folder.
 */
#ifndef VARSNOOP_TESTS_WORKLOAD_H
#define VARSNOOP_TESTS_WORKLOAD_H

struct action {
	const char *name;
	const char *usage;
	int least_arguments;
	void (*run)(char **arguments);
	struct action *next;
};

void action_register(struct action *action);

/* Followed by the body, in which `arguments` ends with NULL. */
#define ACTION(name, least_arguments, usage)                                                       \
	static void run_##name(char **arguments);                                                  \
	__attribute__((constructor)) static void register_##name(void)                             \
	{                                                                                          \
		static struct action action = {#name, usage, least_arguments, run_##name, 0};      \
		action_register(&action);                                                          \
	}                                                                                          \
	static void run_##name(__attribute__((unused)) char **arguments)

/* Returns the result of a call that has to work; if it is negative, exits with status 99. */
long must(long result, const char *what);
#define MUST(call) must((long)(call), #call)

/* A number in C's notation, or the same exit. */
long number(const char *text);

/* Runs the actions of a command line's tail, which it leaves as it found it. */
void run_actions(char **words);

#endif
