#include "output/sum_keys.h"

#include "base/suggest.h"

enum {
	MAX_NAMES_SHOWN = 20
};

static const char *const built_in_names[] = {
	[KEY_COMM] = "$comm", [KEY_PID] = "$pid",     [KEY_CALLER] = "$caller",
	[KEY_SITE] = "$site", [KEY_STACK] = "$stack", [KEY_USER_STACK] = "$user_stack",
};

static bool plan_has_value(const struct plan *plan, const char *name)
{
	vector_for_each(site, &plan->sites)
		if (site_value(site, name))
			return true;
	return false;
}

static bool plan_has_kernel_site(const struct plan *plan)
{
	vector_for_each(site, &plan->sites)
		if (!site_is_user(plan, site))
			return true;
	return false;
}

static const char *without_dollar(const char *name)
{
	return name + (name[0] == '$');
}

static struct error *unknown_name(const struct plan *plan, const char *option, const char *name,
				  bool takes_built_ins)
{
	CLEANUP_ARENA struct arena arena = {0};
	string_vector names = {0};
	struct error *error = error_usage("%s: no probe has a value named '%s'", option, name);

	vector_for_each(site, &plan->sites)
		vector_for_each(value, &site->values)
			vector_push(&arena, &names, value->name);
	string_vector_sort_unique(&names);
	const char *values = string_vector_join(&arena, &names, " ", MAX_NAMES_SHOWN);

	for (size_t kind = KEY_COMM; takes_built_ins && kind < ARRAY_SIZE(built_in_names); kind++)
		vector_push(&arena, &names, without_dollar(built_in_names[kind]));
	const char *meant = suggest_among(without_dollar(name), &names);

	if (meant)
		error_hint(error, "did you mean '%s'?", meant);
	else
		error_hint(error,
			   "add the value to the spec first, as in: 'vfs_read count' %s count",
			   option);
	if (*values)
		error_hint(error, "values here: %s", values);
	if (takes_built_ins)
		error_hint(error, "built in: comm pid caller site stack user_stack");
	return error;
}

static void add_key(struct arena *arena, struct sum_keys *keys, struct sum_key key)
{
	vector_for_each(known, &keys->shown)
		if (known->kind == key.kind &&
		    (key.kind != KEY_VALUE || equals(known->name, key.name)))
			return;
	vector_push(arena, &keys->shown, key);
}

static void add_built_in(struct arena *arena, const struct plan *plan, struct sum_keys *keys,
			 enum key_kind kind)
{
	const char *name = without_dollar(built_in_names[kind]);

	if (kind == KEY_STACK && !plan_has_kernel_site(plan))
		kind = KEY_USER_STACK;
	add_key(arena, keys, (struct sum_key){kind, name});
}

static struct error *look_up_key(struct arena *arena, const struct plan *plan, const char *name,
				 struct sum_keys *keys)
{
	const char *word = without_dollar(name);
	bool is_value = plan_has_value(plan, word);

	for (size_t kind = KEY_COMM; kind < ARRAY_SIZE(built_in_names); kind++) {
		if (equals(is_value ? name : word, built_in_names[kind] + !is_value)) {
			add_built_in(arena, plan, keys, (enum key_kind)kind);
			return NULL;
		}
	}
	if (!is_value)
		return unknown_name(plan, "--count-by", name, true);
	add_key(arena, keys, (struct sum_key){KEY_VALUE, word});
	return NULL;
}

static bool is_integer(enum format_kind kind)
{
	return kind == FORMAT_UNSIGNED || kind == FORMAT_SIGNED || kind == FORMAT_HEX ||
	       kind == FORMAT_CHAR || kind == FORMAT_BOOL || kind == FORMAT_ENUM ||
	       kind == FORMAT_BIG_ENDIAN || kind == FORMAT_ERRNO;
}

static struct error *check_histogram(const struct plan *plan, const char *name)
{
	if (!plan_has_value(plan, without_dollar(name)))
		return unknown_name(plan, "--hist", name, false);
	name = without_dollar(name);
	vector_for_each(site, &plan->sites) {
		const struct plan_value *value = site_value(site, name);

		if (value && value->format.kind != FORMAT_UNAVAILABLE &&
		    !is_integer(value->format.kind))
			return error_hint(error_usage("--hist: '%s' of %s is not an integer", name,
						      plan->events.items[site->event].name),
					  "to count each of its values, use --count-by %s", name);
	}
	return NULL;
}

static void make_request(struct arena *arena, struct sum_keys *keys)
{
	struct sum_request *request = &keys->request;
	string_vector values = {0};

	vector_for_each(key, &keys->shown) {
		request->by_comm |= key->kind == KEY_COMM;
		request->by_pid |= key->kind == KEY_PID;
		request->by_caller |= key->kind == KEY_CALLER;
		request->by_stack |= key->kind == KEY_STACK;
		request->by_user_stack |= key->kind == KEY_USER_STACK;
		if (key->kind == KEY_VALUE)
			vector_push(arena, &values, key->name);
	}
	request->key_values = values.items;
	request->key_value_count = values.count;
	/* Beside a value of the same name, a built-in keeps its "$". */
	vector_for_each(key, &keys->shown)
		if (key->kind != KEY_VALUE && string_vector_contains(&values, key->name))
			key->name = built_in_names[key->kind];
}

struct error *sum_keys_look_up(struct arena *arena, const struct plan *plan,
			       const string_vector *count_by, const char *hist,
			       const struct output_style *style, struct sum_keys *keys)
{
	vector_for_each(name, count_by)
		TRY(look_up_key(arena, plan, *name, keys));
	if (style->kernel_stack || (style->format == OUTPUT_FOLDED && !count_by->count))
		add_built_in(arena, plan, keys, KEY_STACK);
	if (style->user_stack)
		add_built_in(arena, plan, keys, KEY_USER_STACK);
	if (hist) {
		TRY(check_histogram(plan, hist));
		keys->request.histogram_value = without_dollar(hist);
	}
	make_request(arena, keys);
	return NULL;
}
