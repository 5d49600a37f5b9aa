/*
 * The functions that generated code calls, and the stand-ins for that code. src/codegen/runtime.h
 * lists them by name.
 */
#pragma once

#include "breakpoints.h"
#include "limits.h"
#include "match.h"
#include "packet.h"
#include "roots.h"
#include "starts.h"
#include "strings.h"
#include "task.h"

/*
 * Each text_ function writes at most `limit` bytes after the record's contents, and gives a length
 * with TEXT_* flags or a negated status. `how` is an enum space, perhaps with FETCH_EMITS.
 */

INLINE __u64 limit_in_record(const struct scratch *scratch, __u64 limit, __u64 how)
{
	if (!settings.text_room || !(how & FETCH_EMITS) ||
	    scratch->used + limit <= settings.text_room)
		return limit;
	return scratch->used < settings.text_room ? settings.text_room - scratch->used : 0;
}

INLINE long finish_text(struct scratch *scratch, __u8 *out, long text, __u64 how)
{
	if (how & FETCH_EMITS)
		add_item(scratch, out, UNLIKELY(text < 0) ? describe_item(0, -text, 0) : text);
	return text;
}

/* The text is in an array of `array_size` bytes, unless that is 0. */
INLINE long string_text(struct scratch *scratch, __u64 limit, __u64 address, __u64 how,
			__u64 array_size)
{
	__u8 *out = next_bytes(scratch);
	long text = LIKELY(address)
			    ? fetch_string(scratch, out, limit_in_record(scratch, limit, how),
					   address, array_size, how & FETCH_SPACE)
			    : -STATUS_NULL;

	return finish_text(scratch, out, text, how);
}

RUNTIME long text_string(struct scratch *scratch, __u64 limit, __u64 address, __u64 how,
			 __u64 array_size)
{
	return string_text(scratch, limit, address, how, array_size);
}

/* The commonest case has a copy of its own, which the compiler can keep in registers. */
RUNTIME long text_string_item(struct scratch *scratch, __u64 limit, __u64 address, __u64 how)
{
	return string_text(scratch, limit, address, (how & FETCH_SPACE) | FETCH_EMITS, 0);
}

RUNTIME long text_bytes(struct scratch *scratch, __u64 limit, __u64 address, __u64 how,
			__u64 length)
{
	__u8 *out = next_bytes(scratch);
	long text = fetch_bytes(scratch, out, limit_in_record(scratch, limit, how), address, length,
				how & FETCH_SPACE);

	return finish_text(scratch, out, text, how);
}

RUNTIME long text_comm(struct scratch *scratch, __u64 limit, __u64 address __attribute__((unused)),
		       __u64 how)
{
	__u8 *out = next_bytes(scratch);

	return finish_text(scratch, out, fetch_comm(out, limit_in_record(scratch, limit, how)),
			   how);
}

RUNTIME long text_symbol(struct scratch *scratch, __u64 limit, __u64 address, __u64 how)
{
	__u8 *out = next_bytes(scratch);

	return finish_text(scratch, out, fetch_symbol(out, limit, address), how);
}

SEPARATE long text_path(__u32 slot, __u64 limit, __u64 address, __u64 how, __u64 is_dentry)
{
	struct scratch *scratch = array_at(&slots, slot);

	if (!scratch)
		return -STATUS_UNAVAILABLE;

	long text = address ? fetch_path(scratch, limit_in_record(scratch, limit, how), address,
					 is_dentry)
			    : -STATUS_NULL;

	return finish_text(scratch, next_bytes(scratch), text, how);
}

SEPARATE long text_descriptor(__u32 slot, __u64 limit, __u64 descriptor, __u64 how)
{
	struct scratch *scratch = array_at(&slots, slot);
	const __u64 path = path_of_descriptor((__s32)descriptor);

	if (!scratch)
		return -STATUS_UNAVAILABLE;

	long text = path ? fetch_path(scratch, limit_in_record(scratch, limit, how), path, false)
			 : -STATUS_UNAVAILABLE;

	return finish_text(scratch, next_bytes(scratch), text, how);
}

SEPARATE long text_cgroup(__u32 slot, __u64 limit, __u64 address __attribute__((unused)), __u64 how)
{
	struct scratch *scratch = array_at(&slots, slot);

	if (!scratch)
		return -STATUS_UNAVAILABLE;
	return finish_text(scratch, next_bytes(scratch),
			   fetch_cgroup(scratch, limit_in_record(scratch, limit, how)), how);
}

/* `outcome` is what a put_ function gave. */
INLINE long finish_endpoints(struct scratch *scratch, __u64 limit, long outcome, __u64 how)
{
	if (outcome >= 0)
		outcome |= cut_to(scratch->walk.position, limit_in_record(scratch, limit, how));
	return finish_text(scratch, next_bytes(scratch), outcome, how);
}

INLINE struct scratch *start_endpoints(__u32 slot)
{
	struct scratch *scratch = array_at(&slots, slot);

	if (scratch)
		scratch->walk.position = 0;
	return scratch;
}

SEPARATE long text_sockaddr(__u32 slot, __u64 limit, __u64 address, __u64 how, __u64 length)
{
	struct scratch *scratch = start_endpoints(slot);

	if (!scratch)
		return -STATUS_UNAVAILABLE;
	return finish_endpoints(scratch, limit,
				address ? put_sockaddr(scratch, address, length, how & FETCH_SPACE)
					: -STATUS_NULL,
				how);
}

SEPARATE long text_sock(__u32 slot, __u64 limit, __u64 address, __u64 how)
{
	struct scratch *scratch = start_endpoints(slot);

	if (!scratch)
		return -STATUS_UNAVAILABLE;
	return finish_endpoints(scratch, limit, address ? put_sock(scratch, address) : -STATUS_NULL,
				how);
}

SEPARATE long text_packet(__u32 slot, __u64 limit, __u64 address, __u64 how)
{
	struct scratch *scratch = start_endpoints(slot);

	if (!scratch)
		return -STATUS_UNAVAILABLE;
	return finish_endpoints(scratch, limit,
				address ? put_packet(scratch, address) : -STATUS_NULL, how);
}

SEPARATE long text_strings(__u32 slot, __u64 limit, __u64 address, __u64 how, __u64 count)
{
	struct scratch *scratch = array_at(&slots, slot);

	if (!scratch)
		return -STATUS_UNAVAILABLE;

	long text = address ? fetch_strings(scratch, limit_in_record(scratch, limit, how), address,
					    how, count)
			    : -STATUS_NULL;

	return finish_text(scratch, next_bytes(scratch), text, how);
}

/* `offset` is that of an item which the start of this pair has kept. */
SEPARATE long text_kept(__u32 slot, __u64 limit, __u64 offset, __u64 how)
{
	struct scratch *scratch = array_at(&slots, slot);

	if (!scratch)
		return -STATUS_UNAVAILABLE;

	__u8 *out = next_bytes(scratch);

	return finish_text(scratch, out,
			   fetch_kept(scratch, out, limit_in_record(scratch, limit, how), offset),
			   how);
}

/* Adds the item of a text whose address or length could not be computed. */
RUNTIME long text_failure(struct scratch *scratch, __u64 status)
{
	return finish_text(scratch, next_bytes(scratch), -(long)status, FETCH_EMITS);
}

/* Fetches what the entry probe saved for this call. Gives the time since, or a negative number. */
RUNTIME long recall(struct scratch *scratch, __u64 frame)
{
	if (!settings.is_return)
		scratch->key.frame = frame;
	if (!recall_entry(scratch))
		return -1;
	if (settings.has_goroutines && scratch->stack_high)
		rebase_values(scratch->slot);

	long latency = (long)(scratch->header.time_ns - scratch->entry.time_ns);

	return latency < 0 ? 0 : latency;
}

/* At a breakpoint with COOKIE_IS_UNSURE. Gives an enum verdict. */
RUNTIME long begin_hit(struct scratch *scratch, __u64 cookie)
{
	if (!settings.has_unsure || (cookie & COOKIE_IS_SHARED && !find_entry(&scratch->key)))
		return VERDICT_NO_HIT;
	if (mark_of(cookie) && take_mark(scratch->key.task, scratch->key.frame, 0, cookie))
		return VERDICT_NO_HIT;
	if (is_end(cookie) || is_root(cookie))
		return VERDICT_PASSED;
	if (settings.roots.is_on && scratch->placement != INSIDE_ROOT)
		return VERDICT_FILTERED;
	return is_callee(cookie) || is_in_scope(*(__u64 *)&scratch->header.tid) ? VERDICT_PASSED
										: VERDICT_FILTERED;
}

RUNTIME long is_admitted(struct scratch *scratch, __u64 cookie)
{
	return admit(scratch, event_of(cookie));
}

INLINE __u64 magnitude(__u64 value)
{
	return (__s64)value < 0 ? -value : value;
}

/* BPF divides only numbers without a sign. `right` is not 0. */
SEPARATE __u64 divide_signed(__u64 left, __u64 right, __u64 wants_remainder)
{
	__u64 quotient = magnitude(left) / magnitude(right);

	if ((__s64)(left ^ right) < 0)
		quotient = -quotient;
	return wants_remainder ? left - quotient * right : quotient;
}

RUNTIME struct scratch *scratch_at(__u32 slot)
{
	return array_at(&slots, slot);
}

/* A number of which the compiler knows nothing. */
INLINE __u64 anything(void)
{
	__u64 number;

	asm volatile("%0 = 0" : "=r"(number) : : "memory");
	return number;
}

/* Stands in for each part of a body that is too large for the verifier to take at once. */
SEPARATE long routine_part(__u32 slot, __u64 cookie)
{
	return (long)(slot + cookie + anything());
}

/*
 * Stands in for the bodies of a load's routines, and gives an enum verdict. libbpf joins to a
 * program only the functions that it calls, so this calls them all.
 */
RUNTIME long routine_body(void *context, struct scratch *scratch, __u64 cookie)
{
	const __u64 any = anything();

	return (long)context + text_string(scratch, any, any, any, any) +
	       text_string_item(scratch, any, any, any) + text_bytes(scratch, any, any, any, any) +
	       text_comm(scratch, any, any, any) + text_symbol(scratch, any, any, any) +
	       text_path(any, any, any, any, any) + text_failure(scratch, any) +
	       text_descriptor(any, any, any, any) + text_cgroup(any, any, any, any) +
	       text_sockaddr(any, any, any, any, any) + text_sock(any, any, any, any) +
	       text_packet(any, any, any, any) + text_strings(any, any, any, any, any) +
	       (long)task_id(any) + match_text(any, any, any) + recall(scratch, any) +
	       is_admitted(scratch, cookie) + (long)divide_signed(any, any, any) +
	       text_kept(any, any, any, any) + digest_text(any, any) +
	       end_pair(scratch, cookie, any, any) + begin_hit(scratch, cookie) +
	       page_in(any, any) + (long)scratch_at(any) + routine_part(any, any);
}
