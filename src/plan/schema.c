#include "plan/schema.h"

/* clang-format off */
#define CHOICE(...) {SHAPE_CHOICE, sizeof(int), .choices = (const char *const[]){__VA_ARGS__, NULL}}
#define RECORD(type, ...) \
	{SHAPE_RECORD, sizeof(type), .members = (const struct json_member[]){__VA_ARGS__, {0}}}
#define LIST(shape_) ((const struct json_shape){SHAPE_LIST, sizeof(any_vector), .item = &(shape_)})
#define REQUIRED(key, type, member, shape) {key, offsetof(struct type, member), &(shape), true}
#define OPTIONAL(key, type, member, shape) {key, offsetof(struct type, member), &(shape), false}

static const struct json_shape text = {.kind = SHAPE_TEXT, .size = sizeof(char *)};
static const struct json_shape flag = {.kind = SHAPE_FLAG, .size = sizeof(bool)};
static const struct json_shape return_flag = {.kind = SHAPE_RETURN_FLAG, .size = sizeof(enum site_kind)};
static const struct json_shape entry_flag = {.kind = SHAPE_ENTRY_FLAG, .size = sizeof(enum site_kind)};
static const struct json_shape tracepoint_flag = {.kind = SHAPE_TRACEPOINT_FLAG, .size = sizeof(enum site_kind)};
static const struct json_shape u32 = {.kind = SHAPE_U32, .size = sizeof(uint32_t)};
static const struct json_shape u64 = {.kind = SHAPE_U64, .size = sizeof(uint64_t)};
static const struct json_shape expr = {.kind = SHAPE_EXPR, .size = sizeof(struct expr *)};
static const struct json_shape capture = {.kind = SHAPE_CAPTURE, .size = sizeof(struct capture)};
static const struct json_shape layout = {.kind = SHAPE_LAYOUT, .size = sizeof(struct kernel_layout)};

static const struct json_shape image_kind = CHOICE(
	[IMAGE_VMLINUX] = "vmlinux", [IMAGE_MODULE] = "module", [IMAGE_USER] = "user");

static const struct json_shape result_kind = CHOICE(
	[RESULT_NONE] = "none", [RESULT_NUMBER] = "number", [RESULT_POINTER] = "pointer");

static const struct json_shape format_kind = CHOICE(
	[FORMAT_UNSIGNED] = "unsigned", [FORMAT_SIGNED] = "signed", [FORMAT_HEX] = "hex",
	[FORMAT_CHAR] = "char", [FORMAT_BOOL] = "bool", [FORMAT_ENUM] = "enum",
	[FORMAT_FLOAT] = "float", [FORMAT_BIG_ENDIAN] = "big_endian", [FORMAT_ERRNO] = "errno",
	[FORMAT_SYMBOL] = "symbol", [FORMAT_IPV4] = "ipv4", [FORMAT_IPV6] = "ipv6",
	[FORMAT_BYTES] = "bytes", [FORMAT_STRING] = "string", [FORMAT_LITERAL] = "literal",
	[FORMAT_UNAVAILABLE] = "unavailable", [FORMAT_ARRAY] = "array", [FORMAT_STRUCT] = "struct",
	[FORMAT_OCTAL] = "octal", [FORMAT_FLAGS] = "flags", [FORMAT_DURATION] = "duration",
	[FORMAT_ENDPOINTS] = "endpoints", [FORMAT_SEQUENCE] = "sequence", [FORMAT_STRINGS] = "strings",
	[FORMAT_COUNTED] = "counted", [FORMAT_VARIANT] = "variant");

static const struct json_shape gloss = CHOICE(
	[GLOSS_NONE] = "none", [GLOSS_OCTAL] = "octal", [GLOSS_FLAGS] = "flags", [GLOSS_SYMBOL] = "symbol",
	[GLOSS_ENUM] = "enum");

static const struct json_shape call_view = CHOICE(
	[CALLS_NONE] = "none", [CALLS_WITHIN] = "within", [CALLS_TREE] = "tree", [CALLS_WHY] = "why",
	[CALLS_STEP] = "step");

static const struct json_shape call_role = CHOICE(
	[ROLE_INNER] = "inner", [ROLE_ROOT] = "root", [ROLE_CALLEE] = "callee");

static const struct json_shape image = RECORD(struct plan_image,
	REQUIRED("kind", plan_image, kind, image_kind),
	REQUIRED("name", plan_image, name, text),
	REQUIRED("build_id", plan_image, build_id, text));

static const struct json_shape event = RECORD(struct plan_event,
	OPTIONAL("group", plan_event, group, text),
	REQUIRED("name", plan_event, name, text),
	REQUIRED("spec", plan_event, spec, u32));

static const struct json_shape place = RECORD(struct plan_place,
	REQUIRED("symbol", plan_place, symbol, text),
	OPTIONAL("offset", plan_place, offset, u64),
	OPTIONAL("anchor", plan_place, anchor, text),
	OPTIONAL("anchor_offset", plan_place, anchor_offset, u64),
	OPTIONAL("link_address", plan_place, link_address, u64));

static const struct json_shape role = CHOICE(
	[BREAK_RETURN] = "return", [BREAK_TAIL_CALL] = "tail_call", [BREAK_MARK] = "mark",
	[BREAK_ENTRY] = "entry", [BREAK_ARRIVAL] = "arrival", [BREAK_HIT] = "hit",
	[BREAK_PAST_COPY] = "past_copy");

static const struct json_shape breakpoint = RECORD(struct plan_breakpoint,
	REQUIRED("role", plan_breakpoint, role, role),
	OPTIONAL("image", plan_breakpoint, image, u32),
	REQUIRED("place", plan_breakpoint, place, place),
	OPTIONAL("when", plan_breakpoint, when, expr),
	OPTIONAL("frame", plan_breakpoint, frame, expr),
	OPTIONAL("shared", plan_breakpoint, is_shared, flag),
	OPTIONAL("has_result", plan_breakpoint, has_result, flag));

static const struct json_shape enumerator = RECORD(struct plan_enumerator,
	REQUIRED("name", plan_enumerator, name, text),
	REQUIRED("value", plan_enumerator, value, u64));

static const struct json_shape named_bits = RECORD(struct plan_flag,
	REQUIRED("name", plan_flag, name, text),
	REQUIRED("value", plan_flag, value, u64),
	REQUIRED("mask", plan_flag, mask, u64));

static const struct json_shape format = RECORD(struct plan_format,
	OPTIONAL("name", plan_format, name, text),
	REQUIRED("kind", plan_format, kind, format_kind),
	OPTIONAL("capture", plan_format, capture, u32),
	OPTIONAL("first_bit", plan_format, first_bit, u32),
	OPTIONAL("bits", plan_format, bits, u32),
	OPTIONAL("signed", plan_format, is_signed, flag),
	OPTIONAL("cut", plan_format, is_cut, flag),
	OPTIONAL("text", plan_format, text, text),
	OPTIONAL("enumerators", plan_format, enumerators, LIST(enumerator)),
	OPTIONAL("gloss", plan_format, gloss, gloss),
	OPTIONAL("flags", plan_format, flags, LIST(named_bits)),
	OPTIONAL("parts", plan_format, children, LIST(format)));

static const struct json_shape value = RECORD(struct plan_value,
	REQUIRED("name", plan_value, name, text),
	OPTIONAL("label", plan_value, label, text),
	OPTIONAL("type", plan_value, type_name, text),
	OPTIONAL("result", plan_value, result, result_kind),
	OPTIONAL("time", plan_value, is_time, flag),
	OPTIONAL("doubt", plan_value, doubt, text),
	OPTIONAL("may_be_pointer", plan_value, may_be_pointer, flag),
	REQUIRED("format", plan_value, format, format));

static const struct json_shape pairing = RECORD(struct plan_pairing,
	OPTIONAL("pair", plan_pairing, pair, u32),
	REQUIRED("key", plan_pairing, key, LIST(expr)));

static const struct json_shape site = RECORD(struct plan_site,
	REQUIRED("event", plan_site, event, u32),
	OPTIONAL("image", plan_site, image, u32),
	REQUIRED("place", plan_site, place, place),
	OPTIONAL("source", plan_site, source, text),
	OPTIONAL("text", plan_site, text, text),
	OPTIONAL("test", plan_site, is_test, flag),
	OPTIONAL("role", plan_site, role, call_role),
	OPTIONAL("shown", plan_site, is_shown, flag),
	OPTIONAL("return", plan_site, kind, return_flag),
	OPTIONAL("at_entry", plan_site, kind, entry_flag),
	OPTIONAL("tracepoint", plan_site, kind, tracepoint_flag),
	OPTIONAL("watched", plan_site, watched, expr),
	OPTIONAL("watched_size", plan_site, watched_size, u32),
	OPTIONAL("shows_stack", plan_site, shows_stack, flag),
	OPTIONAL("inlined", plan_site, is_inlined, flag),
	OPTIONAL("inlined_name", plan_site, inlined_name, text),
	OPTIONAL("line", plan_site, is_line, flag),
	OPTIONAL("frameless", plan_site, is_frameless, flag),
	OPTIONAL("from_glob", plan_site, from_glob, flag),
	OPTIONAL("compat", plan_site, is_compat, flag),
	OPTIONAL("max_active", plan_site, max_active, u32),
	OPTIONAL("semaphore", plan_site, semaphore, u64),
	OPTIONAL("entry", plan_site, entry, place),
	OPTIONAL("frame", plan_site, frame, expr),
	OPTIONAL("breakpoints", plan_site, breakpoints, LIST(breakpoint)),
	OPTIONAL("no_fentry", plan_site, no_fentry, text),
	OPTIONAL("no_multi", plan_site, no_multi, text),
	OPTIONAL("argument_words", plan_site, argument_words, u32),
	OPTIONAL("doubt", plan_site, doubt, text),
	OPTIONAL("filter_doubt", plan_site, filter_doubt, text),
	OPTIONAL("unseen", plan_site, unseen, text),
	OPTIONAL("filter", plan_site, filter, expr),
	OPTIONAL("starts", plan_site, starts, pairing),
	OPTIONAL("ends", plan_site, ends, pairing),
	OPTIONAL("kept", plan_site, kept, LIST(u32)),
	OPTIONAL("captures", plan_site, captures, LIST(capture)),
	OPTIONAL("values", plan_site, values, LIST(value)));

const struct json_shape plan_shape = RECORD(struct plan,
	REQUIRED("specs", plan, specs, LIST(text)),
	OPTIONAL("view", plan, view, call_view),
	OPTIONAL("pointed_functions", plan, has_pointed_functions, flag),
	REQUIRED("images", plan, images, LIST(image)),
	REQUIRED("events", plan, events, LIST(event)),
	REQUIRED("sites", plan, sites, LIST(site)),
	OPTIONAL("layout", plan, layout, layout));
/* clang-format on */

const struct operation expr_operations[] = {
	[EXPR_UNAVAILABLE] = {"unavailable", "", ""},
	[EXPR_CONSTANT] = {"constant", "n", ""},
	[EXPR_REGISTER] = {"register", "n", ""},
	[EXPR_ARGUMENT] = {"argument", "n", ""},
	[EXPR_RETURN_VALUE] = {"retval", "", ""},
	[EXPR_ADDRESS] = {"address", "int", ""},
	[EXPR_CPU] = {"cpu", "", ""},
	[EXPR_CURRENT] = {"current", "", ""},
	[EXPR_TASK] = {"task", "n", ""},
	[EXPR_LATENCY] = {"latency", "", ""},
	[EXPR_WRITTEN] = {"written", "n", ""},
	[EXPR_SINCE_START] = {"since_start", "", ""},
	[EXPR_KEPT] = {"kept", "n", ""},
	[EXPR_AT_ENTRY] = {"at_entry", "l", ""},
	[EXPR_LOAD] = {"load", "lnz", "ku"},
	[EXPR_NOT_NULL] = {"not_null", "l", ""},
	[EXPR_BITS] = {"bits", "lnz", "s"},
	[EXPR_SWAP] = {"swap", "lz", ""},
	[EXPR_ADD] = {"add", "lr", ""},
	[EXPR_SUBTRACT] = {"subtract", "lr", ""},
	[EXPR_MULTIPLY] = {"multiply", "lr", ""},
	[EXPR_DIVIDE] = {"divide", "lr", "s"},
	[EXPR_REMAINDER] = {"remainder", "lr", "s"},
	[EXPR_SHIFT_RIGHT] = {"shift_right", "lr", "s"},
	[EXPR_SHIFT_LEFT] = {"shift_left", "lr", ""},
	[EXPR_AND] = {"and", "lr", ""},
	[EXPR_OR] = {"or", "lr", ""},
	[EXPR_XOR] = {"xor", "lr", ""},
	[EXPR_EQUAL] = {"equal", "lr", ""},
	[EXPR_NOT_EQUAL] = {"not_equal", "lr", ""},
	[EXPR_LESS] = {"less", "lr", "s"},
	[EXPR_LESS_EQUAL] = {"less_equal", "lr", "s"},
	[EXPR_SELECT] = {"select", "clr", ""},
	[EXPR_HOLDS] = {"holds", "l", ""},
	[EXPR_MATCH] = {"match", "pt", "g"},
	[EXPR_DIGEST] = {"digest", "p", ""},
	{0},
};

const struct operation capture_operations[] = {
	[CAPTURE_NUMBER] = {"number", "l", ""},
	[CAPTURE_BYTES] = {"bytes", "lzr", "ku"},
	[CAPTURE_STRING] = {"string", "lzr", "ku"},
	[CAPTURE_COMM] = {"comm", "", ""},
	[CAPTURE_PATH] = {"path", "l", ""},
	[CAPTURE_DENTRY_PATH] = {"dentry_path", "l", ""},
	[CAPTURE_SYMBOL] = {"symbol", "l", ""},
	[CAPTURE_DESCRIPTOR] = {"descriptor", "l", ""},
	[CAPTURE_CGROUP] = {"cgroup", "", ""},
	[CAPTURE_SOCKADDR] = {"sockaddr", "lr", "ku"},
	[CAPTURE_SOCK] = {"sock", "l", ""},
	[CAPTURE_PACKET] = {"packet", "l", ""},
	[CAPTURE_STRINGS] = {"strings", "lzr", "ku"},
	[CAPTURE_KEPT] = {"kept", "l", ""},
	{0},
};
