/* Lets a COMMAND run only until it has loaded the variables that are to be watched. */
#pragma once

#include "cli/command.h"
#include "collect/tracer.h"

/* In place of command_release(). After an error the command has been killed. */
struct error *command_release_to_watch(struct command *command, struct tracer *tracer) MUST_CHECK;
