/* Whether a command will stay one process, so that only it needs the uprobes. */
#pragma once

#include "base/common.h"

/*
 * Judges by what the program and its libraries import. False when in doubt; a program that makes
 * the system calls by itself can still prove it wrong.
 */
bool program_stays_one_process(const char *path);
