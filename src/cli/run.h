/* The whole program, as a function that tests can call. */
#pragma once

/* Gives the exit status. */
int varsnoop_run(int argc, char **argv);
