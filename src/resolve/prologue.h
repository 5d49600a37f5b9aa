/* Moves the sites of a user function past its prologue, where that is needed. */
#pragma once

#include "resolve/finder.h"

struct error *skip_prologues(struct finder *finder) MUST_CHECK;
