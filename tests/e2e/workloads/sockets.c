/* Traffic on the loopback device and on Unix sockets, between ports and names that are known. */
#include <arpa/inet.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <netinet/ip.h>
#include <netpacket/packet.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "workload.h"

struct endpoint {
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
		struct sockaddr_un local;
	};
	socklen_t length;
};

/* A host that is no IP address makes the Unix name HOST.PORT, with no terminator; "@" is abstract.
 */
static struct endpoint endpoint_of(const char *host, const char *port)
{
	struct endpoint at = {.v6.sin6_port = htons((uint16_t)number(port)),
			      .length = sizeof(at.v6)};

	if (inet_pton(AF_INET, host, &at.v4.sin_addr) == 1) {
		at.any.sa_family = AF_INET;
	} else if (inet_pton(AF_INET6, host, &at.v6.sin6_addr) == 1) {
		at.any.sa_family = AF_INET6;
	} else {
		int length =
			snprintf(at.local.sun_path, sizeof(at.local.sun_path), "%s.%s", host, port);

		at.any.sa_family = AF_UNIX;
		at.length = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + (size_t)length);
		if (*host == '@')
			*at.local.sun_path = 0;
	}
	return at;
}

static int bound_socket(const struct endpoint *at, int type)
{
	int fd = (int)MUST(socket(at->any.sa_family, type, 0));

	MUST(bind(fd, &at->any, at->length));
	return fd;
}

ACTION(datagram, 4, "HOST FROM TO SIZE: send that many bytes to a port that has no socket")
{
	static const char payload[65000];
	const struct endpoint from = endpoint_of(arguments[0], arguments[1]),
			      to = endpoint_of(arguments[0], arguments[2]);
	const int fd = bound_socket(&from, SOCK_DGRAM);

	MUST(sendto(fd, payload, (size_t)number(arguments[3]), 0, &to.any, to.length));
	close(fd);
}

ACTION(stream, 3, "HOST FROM TO: listen, connect, and send 5 bytes")
{
	const struct endpoint from = endpoint_of(arguments[0], arguments[1]),
			      to = endpoint_of(arguments[0], arguments[2]);
	const int listener = bound_socket(&to, SOCK_STREAM),
		  client = bound_socket(&from, SOCK_STREAM);

	MUST(listen(listener, 1));
	MUST(connect(client, &to.any, to.length));

	const int server = (int)MUST(accept(listener, NULL, NULL));

	MUST(write(client, "hello", 5));
	close(client);
	close(server);
	close(listener);
}

ACTION(aim, 1,
       "HOST...: try to connect a datagram socket to port 9 of each, in a network with no routes")
{
	for (; *arguments; arguments++) {
		const struct endpoint to = endpoint_of(*arguments, "9");
		const int fd = (int)MUST(socket(to.any.sa_family, SOCK_DGRAM, 0));

		(void)!connect(fd, &to.any, to.length);
		close(fd);
	}
}

ACTION(frame, 1,
       "LENGTH: send lo a padded frame whose UDP packet claims that length, with a bad checksum")
{
	struct __attribute__((packed)) {
		struct ethhdr ether;
		struct iphdr ip;
		char rest[ETH_ZLEN - ETH_HLEN - sizeof(struct iphdr)];
	} frame = {{.h_proto = htons(ETH_P_IP)},
		   {.version = 4,
		    .ihl = 5,
		    .tot_len = htons((uint16_t)number(arguments[0])),
		    .protocol = IPPROTO_UDP,
		    .saddr = htonl(INADDR_LOOPBACK),
		    .daddr = htonl(INADDR_LOOPBACK)},
		   {0}};
	const struct sockaddr_ll to = {AF_PACKET, htons(ETH_P_IP),
				       .sll_ifindex = (int)if_nametoindex("lo")};
	const int fd = (int)MUST(socket(AF_PACKET, SOCK_RAW, 0));

	memset(frame.rest, 0xaa, sizeof(frame.rest));
	MUST(sendto(fd, &frame, sizeof(frame), 0, (const void *)&to, sizeof(to)));
	close(fd);
}
