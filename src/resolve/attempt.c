#include "resolve/attempt.h"

#include "base/log.h"
#include "resolve/image.h"

struct error *resolver_attempt(struct resolver *resolver,
			       struct error *(*attempt)(struct resolver *resolver, void *context),
			       void *context)
{
	for (;;) {
		resolver->notices.count = 0;
		resolver->lacks_dwarf = NULL;
		struct error *error = attempt(resolver, context);
		struct image *image = resolver->lacks_dwarf;

		if (error && image && !image->search.may_download && search_can_download()) {
			error_destroy(error);
			TRY(image_download_dwarf(resolver, image));
			continue;
		}
		if (error)
			return error;
		vector_for_each(notice, &resolver->notices)
			(notice->is_warning ? log_warning : log_note)("%s", notice->text);
		return NULL;
	}
}
