/* The functions of bpf/runtime.h and bpf/trace.bpf.c that generated code calls. */
#pragma once

#define RUNTIME_FUNCTIONS(X)                                                                       \
	X(HANDLE, "handle")                                                                        \
	X(ROUTINE_BODY, "routine_body")                                                            \
	X(ROUTINE_PART, "routine_part")                                                            \
	X(SCRATCH_AT, "scratch_at")                                                                \
	X(TEXT_STRING, "text_string")                                                              \
	X(TEXT_STRING_ITEM, "text_string_item")                                                    \
	X(TEXT_BYTES, "text_bytes")                                                                \
	X(TEXT_COMM, "text_comm")                                                                  \
	X(TEXT_SYMBOL, "text_symbol")                                                              \
	X(TEXT_PATH, "text_path")                                                                  \
	X(TEXT_DESCRIPTOR, "text_descriptor")                                                      \
	X(TEXT_CGROUP, "text_cgroup")                                                              \
	X(TEXT_SOCKADDR, "text_sockaddr")                                                          \
	X(TEXT_SOCK, "text_sock")                                                                  \
	X(TEXT_PACKET, "text_packet")                                                              \
	X(TEXT_STRINGS, "text_strings")                                                            \
	X(TASK_ID, "task_id")                                                                      \
	X(TEXT_FAILURE, "text_failure")                                                            \
	X(MATCH_TEXT, "match_text")                                                                \
	X(RECALL, "recall")                                                                        \
	X(BEGIN_HIT, "begin_hit")                                                                  \
	X(PAGE_IN, "page_in")                                                                      \
	X(IS_ADMITTED, "is_admitted")                                                              \
	X(DIVIDE_SIGNED, "divide_signed")                                                          \
	X(TEXT_KEPT, "text_kept")                                                                  \
	X(DIGEST_TEXT, "digest_text")                                                              \
	X(END_PAIR, "end_pair")

enum runtime_function {
#define RUNTIME_ENUMERATOR(name, symbol) RUNTIME_##name,
	RUNTIME_FUNCTIONS(RUNTIME_ENUMERATOR)
#undef RUNTIME_ENUMERATOR
	/* This number and those above it name the parts of a large body. */
	RUNTIME_FIRST_PART,
};
