/*
 * The addresses in an sk_buff, as text. A buffer is reused, so a header that is not written yet may
 * look like a good one. It is therefore read only once the sk_buff's own members show it to be
 * done.
 */
#pragma once

#include "endpoints.h"

enum {
	ETHER_IPV4 = 0x0800,
	ETHER_IPV6 = 0x86dd,
	IPV4_HEADER_SIZE = 20,
	IPV6_HEADER_SIZE = 40,
	MAX_EXTENSIONS = 8,
	MAX_IP_LENGTH = 65535,
	CONTROL_SIZE = 48,
};

/* Of a copy of an sk_buff. Its `data` is the last of the members that are needed. */
#define MEMBER(type, copy, field)                                                                  \
	(*(const type *)((copy) + bounded(OFFSET(field), ABI_PACKET_SIZE)))

enum ip_protocol {
	IP_HOP_OPTIONS = 0,
	IP_ICMP = 1,
	IP_TCP = 6,
	IP_UDP = 17,
	IP_ROUTING = 43,
	IP_FRAGMENT = 44,
	IP_ICMPV6 = 58,
	IP_END_OPTIONS = 60,
	IP_SCTP = 132,
};

union ip_header {
	struct {
		__u8 version_and_size, service;
		__u16 length, id, fragment;
		__u8 ttl, protocol;
		__u16 checksum;
		__u32 source, destination;
	} v4;
	struct {
		__u32 flow;
		__u16 payload_length;
		__u8 next, hops;
		struct ip_address source, destination;
	} v6;
};

/* Passes IPv6's extension headers, as far as they are in the `room` bytes at `header`. */
SEPARATE int pass_extensions(__u32 slot, __u64 header, __u64 room)
{
	struct scratch *scratch = array_at(&slots, slot);
	struct {
		__u8 next, size;
		__u16 fragment;
	} extension;

#pragma nounroll
	for (int i = 0; scratch && i < MAX_EXTENSIONS; i++) {
		struct packet_walk *packet = &scratch->packet;
		const __u32 protocol = READ_ONCE(packet->protocol);

		if (packet->is_later_fragment ||
		    (protocol != IP_HOP_OPTIONS && protocol != IP_ROUTING &&
		     protocol != IP_FRAGMENT && protocol != IP_END_OPTIONS))
			return true;
		if (packet->transport + sizeof(extension) > room ||
		    read_bytes(&extension, sizeof(extension), header + packet->transport,
			       IN_KERNEL))
			break;
		if (protocol == IP_FRAGMENT)
			packet->is_later_fragment = __builtin_bswap16(extension.fragment) >> 3;
		packet->transport += 8 * (protocol == IP_FRAGMENT ? 1 : extension.size + 1);
		packet->protocol = extension.next;
	}
	return false;
}

/*
 * TCP writes its header before IP's. The others write theirs after, and are done by the time that
 * the packet has a protocol, for IPv4, or a device or the offset of its next header, for IPv6.
 */
INLINE bool has_whole_headers(const __u8 *skb, __u16 ether, const struct packet_walk *packet)
{
	if (!ether)
		return packet->protocol == IP_TCP;
	return ether == ETHER_IPV4 || packet->is_received || MEMBER(__u64, skb, PACKET_DEVICE) ||
	       (MEMBER(__u64, skb, PACKET_DATA) == packet->header && packet->protocol == IP_TCP) ||
	       (KNOWS(IPV6) && MEMBER(__u16, skb + bounded(OFFSET(IPV6_NEXT_HEADER), CONTROL_SIZE),
				      PACKET_CONTROL));
}

/* Fills in the rest of `scratch->packet` from the IP header. False if there is none. */
SEPARATE int read_ip_header(__u32 slot, __u32 ether)
{
	struct scratch *scratch = array_at(&slots, slot);
	union ip_header header;

	if (!scratch)
		return false;

	struct packet_walk *packet = &scratch->packet;

	if (ether == ETHER_IPV6) {
		if (packet->room < IPV6_HEADER_SIZE ||
		    read_bytes(&header, IPV6_HEADER_SIZE, packet->header, IN_KERNEL) ||
		    header.v4.version_and_size >> 4 != 6)
			return false;
		__builtin_memcpy(packet->addresses, &header.v6.source, sizeof(packet->addresses));
		packet->protocol = header.v6.next;
		packet->transport = IPV6_HEADER_SIZE;
		packet->is_later_fragment = false;
		packet->length = __builtin_bswap16(header.v6.payload_length) + IPV6_HEADER_SIZE;
		return pass_extensions(slot, packet->header, packet->room);
	}
	if (packet->room < IPV4_HEADER_SIZE ||
	    read_bytes(&header, IPV4_HEADER_SIZE, packet->header, IN_KERNEL) ||
	    header.v4.version_and_size >> 4 != 4)
		return false;
	packet->addresses[0] = header.v4.source;
	packet->addresses[2] = header.v4.destination;
	packet->protocol = header.v4.protocol;
	packet->transport = 4 * (header.v4.version_and_size & 0xf);
	packet->is_later_fragment = __builtin_bswap16(header.v4.fragment) & 0x1fff;
	packet->length = __builtin_bswap16(header.v4.length);
	return packet->transport >= IPV4_HEADER_SIZE;
}

/* Gives whether the protocol has ports. */
SEPARATE int put_protocol(__u32 slot, __u32 protocol)
{
	struct scratch *scratch = array_at(&slots, slot);

	if (!scratch)
		return false;
	if (protocol == IP_TCP) {
		PUT(scratch, "tcp");
	} else if (protocol == IP_UDP) {
		PUT(scratch, "udp");
	} else if (protocol == IP_SCTP) {
		PUT(scratch, "sctp");
	} else if (protocol == IP_ICMP) {
		PUT(scratch, "icmp");
	} else if (protocol == IP_ICMPV6) {
		PUT(scratch, "icmpv6");
	} else {
		PUT(scratch, "protocol");
		put_number(slot, ':', protocol);
	}
	PUT(scratch, " ");
	return protocol == IP_TCP || protocol == IP_UDP || protocol == IP_SCTP;
}

/* Gives TEXT_CUT if there are ports, but not in the linear part of the packet; else 0. */
INLINE long put_ip_packet(struct scratch *scratch, bool is_ipv6)
{
	const struct packet_walk *packet = &scratch->packet;
	const struct ip_address *addresses = (const void *)packet->addresses;
	const bool has_ports =
		put_protocol(scratch->slot, packet->protocol) && !packet->is_later_fragment;
	__u16 ports[2];

	if (has_ports && packet->transport + sizeof(ports) <= packet->room &&
	    !read_bytes(ports, sizeof(ports), packet->header + packet->transport, IN_KERNEL)) {
		put_endpoint(scratch, is_ipv6, &addresses[0], __builtin_bswap16(ports[0]));
		PUT(scratch, "->");
		put_endpoint(scratch, is_ipv6, &addresses[1], __builtin_bswap16(ports[1]));
		return 0;
	}
	put_address(scratch->slot, is_ipv6, addresses[0].first, addresses[0].second);
	PUT(scratch, "->");
	put_address(scratch->slot, is_ipv6, addresses[1].first, addresses[1].second);
	return has_ports ? TEXT_CUT : 0;
}

/* Gives TEXT_* flags or a negated status. */
INLINE long put_packet(struct scratch *scratch, __u64 address)
{
	struct packet_walk *packet = &scratch->packet;
	__u8 *skb = next_bytes(scratch) + ABI_ENDPOINTS_SIZE;

	if (read_bytes(skb, bounded(OFFSET(PACKET_DATA), ABI_PACKET_SIZE) + sizeof(__u64), address,
		       IN_KERNEL))
		return -STATUS_FAULT;

	const __u16 ether = __builtin_bswap16(MEMBER(__u16, skb, PACKET_PROTOCOL));
	const __u64 offset = MEMBER(__u16, skb, PACKET_NETWORK);
	const __u64 tail = MEMBER(__u32, skb, PACKET_TAIL);

	packet->header = MEMBER(__u64, skb, PACKET_HEAD) + offset;
	packet->room = tail - offset;
	packet->is_received = MEMBER(__u32, skb, PACKET_INTERFACE);
	if (ether && ether != ETHER_IPV4 && ether != ETHER_IPV6) {
		if (!MEMBER(__u64, skb, PACKET_DEVICE) || (!offset && !packet->is_received))
			return -STATUS_UNAVAILABLE;
		PUT(scratch, "ethertype:0x");
		add_digits(scratch, ether, 16);
		return 0;
	}

	/* How far the data has been pulled past the header. */
	const __u64 pulled = MEMBER(__u64, skb, PACKET_DATA) - packet->header;

	if ((!offset && !packet->is_received) || offset > tail || (!ether && pulled) ||
	    !read_ip_header(scratch->slot, ether) || !has_whole_headers(skb, ether, packet))
		return -STATUS_UNAVAILABLE;

	/* A header goes out with its length written last, and that has only 16 bits. */
	const __u32 whole = pulled + MEMBER(__u32, skb, PACKET_LENGTH);

	if (!ether || (whole > MAX_IP_LENGTH && packet->length <= IPV6_HEADER_SIZE))
		packet->length = whole;
	/* A frame may come in with padding. */
	if (packet->room > packet->length)
		packet->room = packet->length;

	const long flags = put_ip_packet(scratch, ether == ETHER_IPV6);

	PUT(scratch, " len");
	put_number(scratch->slot, '=', packet->length);
	return flags;
}
