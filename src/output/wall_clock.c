#include "output/wall_clock.h"

#include <stdio.h>
#include <time.h>

#include "base/clock.h"
#include "base/file.h"
#include "output/digits.h"

/* Hits carry the host's monotonic clock, but a time namespace shifts ours by this much. */
static uint64_t namespace_shift_ns(void)
{
	static const char label[] = "monotonic";
	CLEANUP_TEXT struct text offsets = {0};
	CLEANUP_ERROR struct error *error = file_read("/proc/self/timens_offsets", 4096, &offsets);
	char *end;

	if (error || !starts_with(text_string(&offsets), label))
		return 0;
	uint64_t seconds = (uint64_t)strtoll(offsets.data + strlen(label), &end, 10);

	return seconds * NS_PER_SECOND + strtoull(end, NULL, 10);
}

/* Comparing the clocks anew for each second follows any step of the time of day. */
static void start_second(struct wall_clock *clock, uint64_t time_ns)
{
	uint64_t shift = namespace_shift_ns();
	struct timespec now;
	struct tm local = {0};

	clock_gettime(CLOCK_REALTIME, &now);
	uint64_t age = clock_now_ns() - shift - time_ns;
	uint64_t wall_ns = (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec - age;
	time_t second = (time_t)(wall_ns / NS_PER_SECOND);

	localtime_r(&second, &local);
	unsigned minutes = (unsigned)labs(local.tm_gmtoff) / 60;

	clock->second_start_ns = time_ns - wall_ns % NS_PER_SECOND;
	clock->date_length = strftime(clock->date, sizeof(clock->date), "%FT%T.", &local);
	if (minutes)
		snprintf(clock->zone, sizeof(clock->zone), "%c%02u:%02u",
			 local.tm_gmtoff < 0 ? '-' : '+', minutes / 60 % 24, minutes % 60);
	else
		strcpy(clock->zone, "Z");
}

void add_wall_clock(struct text *out, struct wall_clock *clock, uint64_t time_ns, unsigned digits)
{
	if (!clock->date_length || time_ns - clock->second_start_ns >= NS_PER_SECOND)
		start_second(clock, time_ns);
	text_add_bytes(out, clock->date, clock->date_length);
	put_fixed_digits(text_reserve(out, 9), (uint32_t)(time_ns - clock->second_start_ns), 9);
	out->length += digits;
	text_add(out, clock->zone);
}
