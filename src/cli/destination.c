#include "cli/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "output/sink.h"

struct output_style destination_style(const struct options *options)
{
	struct output_style style = options->style;
	bool suits_terminal = !options->output_path && isatty(STDOUT_FILENO) &&
			      !*(getenv("NO_COLOR") ?: "") && !equals(getenv("TERM") ?: "", "dumb");

	style.color =
		style.format == OUTPUT_TEXT && (options->color == COLOR_ALWAYS ||
						(options->color == COLOR_AUTO && suits_terminal));
	return style;
}

struct error *destination_open(struct destination *destination, const struct options *options)
{
	const int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY;
	const char *path = options->output_path;

	*destination = (struct destination){STDOUT_FILENO, path, path ?: "standard output", false};
	if (!path)
		return NULL;
	destination->fd = open(path, flags | O_EXCL, 0666);
	destination->is_unclaimed_new_file = destination->fd >= 0;
	if (destination->fd < 0 && errno == EEXIST)
		destination->fd = open(path, flags, 0666);
	return destination->fd < 0 ? error_system(errno, "cannot write to %s", path) : NULL;
}

struct error *destination_claim(struct destination *destination)
{
	struct stat status;

	destination->is_unclaimed_new_file = false;
	if (destination->path && fstat(destination->fd, &status) == 0 && S_ISREG(status.st_mode) &&
	    ftruncate(destination->fd, 0) != 0)
		return error_system(errno, "cannot empty %s", destination->path);
	return NULL;
}

struct error *destination_close(struct destination *destination)
{
	int fd = destination->fd;

	if (!destination->path || fd < 0)
		return NULL;
	destination->fd = -1;
	if (destination->is_unclaimed_new_file)
		unlink(destination->path);
	if (close(fd) != 0 && errno != EINTR)
		return error_system(errno, "cannot write to %s", destination->path);
	return NULL;
}

static struct error *write_lines(const struct destination *destination, const struct text *text)
{
	struct sink sink;

	sink_init(&sink, destination->fd, destination->name, 0);
	if (text->length)
		text_add_bytes(&sink.buffer, text->data, text->length);
	sink_flush(&sink);
	struct error *error = output_error(sink.failure, sink.name);

	sink_deinit(&sink);
	return error;
}

struct error *destination_write(const struct options *options, const struct text *text)
{
	struct destination destination;

	TRY(destination_open(&destination, options));
	struct error *error = destination_claim(&destination);

	if (!error)
		error = write_lines(&destination, text);
	return error_first(error, destination_close(&destination));
}
