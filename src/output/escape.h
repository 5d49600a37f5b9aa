/* Traced text is untrusted: these make it safe on a terminal and in JSON, and lose nothing. */
#pragma once

#include "base/text.h"

enum syntax {
	SYNTAX_TEXT,
	SYNTAX_JSON,
};

/*
 * Appends the bytes as they stand between quotes. True if the syntax is JSON and they are not
 * UTF-8: the string that a JSON reader gets then has \xNN for bad bytes and \\ for a backslash.
 */
bool add_escaped(struct text *out, enum syntax syntax, const void *bytes, size_t length);
/* The same with the quotes. */
bool add_quoted(struct text *out, enum syntax syntax, const void *bytes, size_t length);
/* A JSON string, or null for NULL. */
void add_json_string(struct text *out, const char *string);
/* A comma and a member whose value is such a string. */
void add_json_member(struct text *out, const char *key, const char *string);
/* The same, but nothing for NULL. */
void add_json_member_if_set(struct text *out, const char *key, const char *string);
/* A name or a source line, for a terminal: only what is not printable is escaped. */
void add_name(struct text *out, const char *name);
/* How many characters the UTF-8 has. */
size_t count_columns(const char *bytes, size_t length);
