/*
 * Addresses and ports as text. It is written here, and not by the tracer, so that a filter matches
 * the very text that an event shows. `walk.position` is the length so far.
 */
#pragma once

#include "read.h"

/* These are the same on every architecture. */
enum {
	FAMILY_UNIX = 1,
	FAMILY_INET = 2,
	FAMILY_INET6 = 10,
	UNIX_PATH_SIZE = 108,
	IPV6_GROUPS = 8,
	/* A socket in one of these states is no more than its struct sock_common. */
	STATE_TIME_WAIT = 6,
	STATE_NEW_SYN_RECV = 12,
};

/* In network order. An IPv4 address is in the low half of `first`. */
struct ip_address {
	__u64 first, second;
};

INLINE __u8 *text_end(struct scratch *scratch)
{
	return next_bytes(scratch) + bounded(scratch->walk.position, ABI_ENDPOINTS_SIZE);
}

#define PUT(scratch, literal)                                                                      \
	(__builtin_memcpy(text_end(scratch), literal, sizeof(literal) - 1),                        \
	 (scratch)->walk.position += sizeof(literal) - 1)

/* At most 8 digits. */
INLINE void add_digits(struct scratch *scratch, __u32 number, __u32 base)
{
	__u64 digits = 0, count = 0;

#pragma nounroll
	do {
		__u64 digit = number % base;

		/* Each branch would double the ways that the verifier follows. */
		__u64 is_letter = digit + 6;

		PIN(is_letter);
		digits = digits << 8 |
			 ('0' + digit + (base == 16 ? (is_letter >> 4) * ('a' - '9' - 1) : 0));
		number /= base;
	} while (++count < sizeof(digits) && number);
	*(__u64 *)text_end(scratch) = digits;
	scratch->walk.position += count;
}

/* `before` is a character, or 0 for none. */
SEPARATE int put_number(__u32 slot, __u32 before, __u32 number)
{
	struct scratch *scratch = array_at(&slots, slot);

	if (!scratch)
		return 0;
	*text_end(scratch) = before;
	scratch->walk.position += before != 0;
	add_digits(scratch, number, 10);
	return 0;
}

INLINE void put_ipv4(__u32 slot, __u32 before, __u32 address)
{
	put_number(slot, before, address & 0xff);
	put_number(slot, '.', address >> 8 & 0xff);
	put_number(slot, '.', address >> 16 & 0xff);
	put_number(slot, '.', address >> 24);
}

INLINE __u64 group_of(__u64 first, __u64 second, __u32 index)
{
	return __builtin_bswap16((index < IPV6_GROUPS / 2 ? first : second) >> 16 * (index % 4));
}

/* The groups that "::" stands for, as bits: the first of the longest runs of two or more zeros. */
SEPARATE int find_zero_run(__u64 first, __u64 second)
{
	__u64 starts = 0, last = 0, length = 0;

#pragma unroll
	for (__u32 i = 0; i < IPV6_GROUPS; i++) {
		__u64 below = group_of(first, second, i) - 1;

		PIN(below);
		starts |= below >> 63 << i;
	}
#pragma nounroll
	for (; starts && length < IPV6_GROUPS; length++) {
		last = starts;
		starts &= starts >> 1;
	}
	return length < 2 ? 0 : (int)((last & -last) * ((1 << length) - 1));
}

SEPARATE int put_group(__u32 slot, __u32 index, __u32 group, __u32 zeros)
{
	struct scratch *scratch = array_at(&slots, slot);
	const bool follows_zeros = zeros << 1 >> index & 1;

	if (!scratch)
		return 0;
	if (zeros >> index & 1) {
		if (!follows_zeros)
			PUT(scratch, "::");
		return 0;
	}
	if (index && !follows_zeros)
		PUT(scratch, ":");
	add_digits(scratch, group, 16);
	return 0;
}

SEPARATE int put_address(__u32 slot, __u32 is_ipv6, __u64 first, __u64 second)
{
	if (!is_ipv6) {
		put_ipv4(slot, 0, first);
		return 0;
	}

	const __u32 zeros = find_zero_run(first, second);
	const bool is_mapped = !first && (__u32)second == 0xffff0000;

#pragma nounroll
	for (__u32 i = 0; i < (is_mapped ? IPV6_GROUPS - 2 : IPV6_GROUPS); i++)
		put_group(slot, i, group_of(first, second, i), zeros);
	if (is_mapped)
		put_ipv4(slot, ':', second >> 32);
	return 0;
}

/* `port` is in host order. */
INLINE void put_endpoint(struct scratch *scratch, bool is_ipv6, const struct ip_address *address,
			 __u16 port)
{
	if (is_ipv6)
		PUT(scratch, "[");
	put_address(scratch->slot, is_ipv6, address->first, address->second);
	if (is_ipv6)
		PUT(scratch, "]");
	put_number(scratch->slot, ':', port);
}

/*
 * Of the sockaddr_un at `address`. Only its length says where an abstract name ends; with none
 * known, a zero byte does. False if it cannot be read.
 */
SEPARATE int put_unix(__u32 slot, __u64 address, __u64 length, __u64 space)
{
	struct scratch *scratch = array_at(&slots, slot);
	__u64 size = length - sizeof(__u16);

	if (!scratch)
		return false;
	PUT(scratch, "unix:");
	if (length <= sizeof(__u16))
		return true;
	if (size > UNIX_PATH_SIZE)
		size = UNIX_PATH_SIZE;
	size = bounded(size, UNIX_PATH_SIZE);
	address += sizeof(__u16);

	__u8 *out = text_end(scratch);

	if (read_bytes(out, 1, address, space))
		return false;
	if (!*out && length != ABI_NO_LENGTH) {
		scratch->walk.position += size;
		if (read_bytes(out, size, address, space))
			return false;
		*out = '@';
		return true;
	}

	const __u64 is_abstract = !*out;
	const void *name = (const void *)(address + is_abstract);
	long written = is_user_memory(address, space)
			       ? bpf_probe_read_user_str(out + is_abstract, size + 1,
							 (const void *)arch_untagged((__u64)name))
			       : bpf_probe_read_kernel_str(out + is_abstract, size + 1, name);

	if (is_abstract && written > 1) {
		*out = '@';
		written++;
	}
	scratch->walk.position += written - 1;
	return written > 0;
}

INLINE long put_other_family(struct scratch *scratch, __u16 family)
{
	PUT(scratch, "family");
	put_number(scratch->slot, ':', family);
	return 0;
}

/* The next two give 0 or a negated status. */

INLINE long put_sockaddr(struct scratch *scratch, __u64 address, __u64 length, __u8 space)
{
	const __u64 ipv4_offset = 4, ipv6_offset = 8;
	struct ip_address host = {0};
	struct {
		__u16 family, port;
	} start = {0};

	if (length < sizeof(start.family))
		return -STATUS_UNAVAILABLE;
	if (read_bytes(&start.family, sizeof(start.family), address, space))
		return -STATUS_FAULT;
	if (start.family == FAMILY_UNIX)
		return put_unix(scratch->slot, address, length, space) ? 0 : -STATUS_FAULT;
	if (start.family != FAMILY_INET && start.family != FAMILY_INET6)
		return put_other_family(scratch, start.family);

	const bool is_ipv6 = start.family == FAMILY_INET6;

	if (length < (is_ipv6 ? ipv6_offset + sizeof(host) : ipv4_offset + sizeof(__u32)))
		return -STATUS_UNAVAILABLE;
	if (read_bytes(&start.port, sizeof(start.port), address + sizeof(start.family), space) ||
	    (is_ipv6 ? read_bytes(&host, sizeof(host), address + ipv6_offset, space)
		     : read_bytes(&host, sizeof(__u32), address + ipv4_offset, space)))
		return -STATUS_FAULT;
	put_endpoint(scratch, is_ipv6, &host, __builtin_bswap16(start.port));
	return 0;
}

/* `sock` may be 0, for a peer that is not there. */
INLINE bool put_unix_name(__u32 slot, __u64 sock)
{
	const __u64 name = kernel_word(sock + OFFSET(UNIX_ADDRESS));

	return put_unix(slot, name + OFFSET(UNIX_ADDRESS_NAME),
			kernel_u32(name + OFFSET(UNIX_ADDRESS_LENGTH)), IN_KERNEL);
}

/* A closed socket has given up its port, but remembers it elsewhere. */
INLINE __u16 local_port(__u64 sock)
{
	const __u16 port = kernel_u16(sock + OFFSET(SOCK_LOCAL_PORT));
	const __u8 state = kernel_u16(sock + OFFSET(SOCK_STATE));

	if (port || state == STATE_TIME_WAIT || state == STATE_NEW_SYN_RECV)
		return port;
	return __builtin_bswap16(kernel_u16(sock + OFFSET(INET_SOURCE_PORT)));
}

INLINE long put_sock(struct scratch *scratch, __u64 sock)
{
	struct ip_address host;
	__u16 family;

	if (read_bytes(&family, sizeof(family), sock + OFFSET(SOCK_FAMILY), IN_KERNEL))
		return -STATUS_FAULT;
	if ((family == FAMILY_UNIX && !KNOWS(UNIX_SOCKETS)) ||
	    (family == FAMILY_INET6 && !KNOWS(IPV6)))
		return -STATUS_UNAVAILABLE;
	if (family == FAMILY_UNIX) {
		if (!put_unix_name(scratch->slot, sock))
			return -STATUS_FAULT;
		PUT(scratch, "->");
		return put_unix_name(scratch->slot, kernel_word(sock + OFFSET(UNIX_PEER)))
			       ? 0
			       : -STATUS_FAULT;
	}
	if (family != FAMILY_INET && family != FAMILY_INET6)
		return put_other_family(scratch, family);

	const bool is_ipv6 = family == FAMILY_INET6;

	read_bytes(&host, sizeof(host), sock + (is_ipv6 ? OFFSET(SOCK_LOCAL6) : OFFSET(SOCK_LOCAL)),
		   IN_KERNEL);
	put_endpoint(scratch, is_ipv6, &host, local_port(sock));
	PUT(scratch, "->");
	read_bytes(&host, sizeof(host),
		   sock + (is_ipv6 ? OFFSET(SOCK_REMOTE6) : OFFSET(SOCK_REMOTE)), IN_KERNEL);
	put_endpoint(scratch, is_ipv6, &host,
		     __builtin_bswap16(kernel_u16(sock + OFFSET(SOCK_REMOTE_PORT))));
	return 0;
}
