#include "btf/signatures.h"

#include "btf/state.h"

enum {
	MOST_NESTING = 2 /* of the structs in which a slot is looked for */
};

static const struct btf_type nothing;

static const struct btf_type *stripped(const struct btf_info *info, uint32_t id)
{
	for (size_t depth = 0; depth < TYPE_MAX_DEPTH; depth++) {
		const struct btf_type *type = btf__type_by_id(info->btf, id);

		if (!type || (!btf_is_mod(type) && !btf_is_typedef(type)))
			return type ?: &nothing;
		id = type->type;
	}
	return &nothing;
}

static uint64_t mix(uint64_t hash, uint64_t number)
{
	const uint64_t fnv_prime = 0x100000001b3;

	return (hash ^ number) * fnv_prime + (hash >> 32);
}

static uint32_t hash_of_name(const struct btf_info *info, const struct btf_type *type)
{
	uint64_t hash = 0;

	for (const char *name = btf__name_by_offset(info->btf, type->name_off); name && *name;
	     name++)
		hash = mix(hash, (uint8_t)*name);
	return (uint32_t)hash;
}

static uint32_t struct_behind(const struct btf_info *info, const struct btf_type *type)
{
	const struct btf_type *target = btf_is_ptr(type) ? stripped(info, type->type) : &nothing;

	return btf_is_composite(target) || btf_is_fwd(target) ? hash_of_name(info, target) : 0;
}

static uint64_t mix_type(const struct btf_info *info, uint64_t hash, const struct btf_type *type)
{
	return mix(mix(hash, btf_kind(type) + 1U),
		   btf_is_int(type) ? type->size : struct_behind(info, type));
}

static struct signature signature_of(const struct btf_info *info, const struct btf_type *prototype)
{
	const struct btf_type *result = stripped(info, prototype->type);
	struct signature out = {
		.hash = mix_type(info, 0, result),
		.result_struct = struct_behind(info, result),
		.can_fail = btf_is_ptr(result) || (btf_is_enum(result) && btf_kflag(result)) ||
			    (btf_is_int(result) && (result->size == sizeof(uint64_t) ||
						    (result->size == sizeof(int) &&
						     btf_int_encoding(result) & BTF_INT_SIGNED))),
	};
	size_t count = 0;

	for (size_t i = 0; i < btf_vlen(prototype); i++) {
		const struct btf_type *type = stripped(info, btf_params(prototype)[i].type);

		out.hash = mix_type(info, out.hash, type);
		if (count < SIGNATURE_STRUCTS && struct_behind(info, type))
			out.structs[count++] = struct_behind(info, type);
	}
	return out;
}

bool btf_info_signature(struct btf_info *info, const char *name, struct signature *out)
{
	const uint32_t id = btf_info_function_id(info, name);
	const struct btf_type *prototype = id ? stripped(info, stripped(info, id)->type) : &nothing;

	if (btf_is_func_proto(prototype))
		*out = signature_of(info, prototype);
	return btf_is_func_proto(prototype);
}

static void add_slots(const struct btf_info *info, const struct btf_type *holder,
		      struct pointer_slot start, unsigned nesting, struct arena *arena,
		      struct signature_lists *out)
{
	for (uint32_t i = 0; i < btf_vlen(holder); i++) {
		const struct btf_type *type = stripped(info, btf_members(holder)[i].type);
		const uint32_t offset = start.offset + btf_member_bit_offset(holder, i) / 8;

		if (btf_is_ptr(type) && btf_is_func_proto(stripped(info, type->type)))
			vector_push(arena, &out->slots,
				    (struct pointer_slot){
					    start.holder, offset,
					    signature_of(info, stripped(info, type->type))});
		else if (btf_is_ptr(type) && struct_behind(info, type))
			vector_push(arena, &out->links,
				    (struct struct_link){start.holder, struct_behind(info, type)});
		else if (btf_is_struct(type) && nesting < MOST_NESTING)
			add_slots(info, type, (struct pointer_slot){start.holder, .offset = offset},
				  nesting + 1, arena, out);
	}
}

void btf_info_signatures(struct btf_info *info, struct arena *arena, struct signature_lists *out)
{
	for (uint32_t id = info->first_id, end = btf__type_cnt(info->btf); id < end; id++) {
		const struct btf_type *type = btf__type_by_id(info->btf, id);
		const char *name =
			btf_is_func(type) ? btf__name_by_offset(info->btf, type->name_off) : NULL;

		if (btf_is_struct(type) && type->name_off)
			add_slots(info, type,
				  (struct pointer_slot){.holder = hash_of_name(info, type)}, 0,
				  arena, out);
		else if (name && btf_is_func_proto(stripped(info, type->type)))
			vector_push(arena, &out->functions,
				    (struct named_signature){
					    name, signature_of(info, stripped(info, type->type))});
	}
}
