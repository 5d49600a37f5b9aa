#include "base/errno_name.h"

#include <errno.h>

/* Of two names for one number, the one that glibc or this table gives first is shown. */
static const struct {
	int number;
	const char *name;
} other_names[] = {
	{512, "ERESTARTSYS"},
	{513, "ERESTARTNOINTR"},
	{514, "ERESTARTNOHAND"},
	{515, "ENOIOCTLCMD"},
	{516, "ERESTART_RESTARTBLOCK"},
	{517, "EPROBE_DEFER"},
	{518, "EOPENSTALE"},
	{519, "ENOPARAM"},
	{521, "EBADHANDLE"},
	{522, "ENOTSYNC"},
	{523, "EBADCOOKIE"},
	{524, "ENOTSUPP"},
	{525, "ETOOSMALL"},
	{526, "ESERVERFAULT"},
	{527, "EBADTYPE"},
	{528, "EJUKEBOX"},
	{529, "EIOCBQUEUED"},
	{530, "ERECALLCONFLICT"},
	{531, "ENOGRACE"},
	{EWOULDBLOCK, "EWOULDBLOCK"},
	{EDEADLOCK, "EDEADLOCK"},
	{ENOTSUP, "ENOTSUP"},
};

const char *errno_name(int number)
{
	const char *name = number > 0 ? strerrorname_np(number) : NULL;

	for (size_t i = 0; !name && i < ARRAY_SIZE(other_names); i++)
		if (other_names[i].number == number)
			name = other_names[i].name;
	return name;
}

int errno_number(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(other_names); i++)
		if (equals(other_names[i].name, name))
			return other_names[i].number;
	for (int number = 1; number <= EHWPOISON; number++) {
		const char *known = strerrorname_np(number);

		if (known && equals(known, name))
			return number;
	}
	return 0;
}
