/*
 * Any comparison of a field of an argument with a constant asks whether the field lies in a range.
 * With the field shifted to the top of a word, one wrapping subtraction and one unsigned comparison
 * answer that for every width and sign.
 */
#include "trace/quick.h"

#include "plan/pattern.h"

__extension__ typedef __int128 wide;

struct field {
	uint8_t word;
	uint32_t first_bit, bits;
	bool is_signed;
	uint64_t mask; /* of the field's own bits */
};

static bool is_constant(const struct expr *expr)
{
	return expr->kind == EXPR_CONSTANT;
}

static uint64_t low_bits(uint32_t count)
{
	return UINT64_MAX >> (64 - count);
}

static bool find_field(const struct vantage *vantage, const struct expr *expr, struct field *field)
{
	*field = (struct field){.bits = 64, .mask = UINT64_MAX};
	if (vantage_word(vantage, expr, &field->word))
		return true;
	if (expr->kind == EXPR_AT_ENTRY && (vantage->is_trampoline || vantage->is_at_entry))
		return find_field(vantage, expr->left, field);
	if (expr->kind == EXPR_AND && is_constant(expr->right)) {
		uint64_t mask = expr->right->number;

		if (!find_field(vantage, expr->left, field) ||
		    (field->is_signed && mask > low_bits(field->bits)))
			return false;
		field->mask &= mask;
		field->is_signed = false;
		return true;
	}
	if (expr->kind != EXPR_BITS || !expr->size || expr->size > 64 ||
	    expr->number > 64 - expr->size)
		return false;

	field->first_bit = (uint32_t)expr->number;
	field->bits = expr->size;
	field->is_signed = expr->is_signed && expr->size < 64;
	field->mask = low_bits(expr->size);
	return vantage_word(vantage, expr->left, &field->word);
}

/* Makes a test of whether the field, as a number of that sign, is from `low` to `high`. */
static bool test_range(const struct field *field, bool is_signed, wide low, wide high,
		       struct quick_test *test)
{
	bool has_sign = field->bits == 64 ? is_signed : field->is_signed;
	wide least = has_sign ? -((wide)1 << (field->bits - 1)) : 0;
	uint32_t spare = 64 - field->bits;

	low = LARGER(low, least);
	high = SMALLER(high, least + (wide)low_bits(field->bits));
	if (low > high || (field->is_signed && !is_signed))
		return false;
	test->word = field->word;
	test->shift = (uint8_t)(spare - field->first_bit);
	test->mask = field->mask << spare;
	test->low = (uint64_t)low << spare;
	test->span = (uint64_t)(high - low) << spare;
	return true;
}

static bool test_comparison(const struct vantage *vantage, const struct expr *expr,
			    struct quick_test *test)
{
	const wide far = (wide)1 << 65;
	bool is_reversed = is_constant(expr->left);
	const struct expr *constant = is_reversed ? expr->left : expr->right;
	bool is_order = expr->kind == EXPR_LESS || expr->kind == EXPR_LESS_EQUAL;
	bool is_signed = expr->is_signed || !is_order;
	wide number = is_signed ? (wide)(int64_t)constant->number : (wide)constant->number;
	struct field field;

	if (!is_constant(constant) ||
	    !find_field(vantage, is_reversed ? expr->right : expr->left, &field))
		return false;
	test->is_negated ^= expr->kind == EXPR_NOT_EQUAL;
	if (!is_order)
		return test_range(&field, is_signed, number, number, test);
	if (is_reversed)
		return test_range(&field, is_signed, number + (expr->kind == EXPR_LESS), far, test);
	return test_range(&field, is_signed, -far, number - (expr->kind == EXPR_LESS), test);
}

/* Gives how many tests it made, at most 2. */
static size_t test_comm(const struct expr *expr, bool is_negated, struct quick_test *tests)
{
	uint64_t text[2] = {0}, mask[2] = {0};
	struct pattern pattern;
	bool is_prefix;

	if (expr->capture->kind != CAPTURE_COMM ||
	    !pattern_compile(expr->name, expr->is_glob, &pattern) ||
	    !pattern_is_plain(&pattern, (uint8_t *)text, sizeof(text), &is_prefix))
		return 0;
	memset(mask, 0xff, pattern.last + !is_prefix);

	size_t count = mask[1] ? 2 : 1;

	for (size_t i = 0; i < count; i++)
		tests[i] = (struct quick_test){.word = (uint8_t)(WORD_COMM + i),
					       .mask = mask[i],
					       .low = text[i],
					       .is_negated = is_negated};
	return is_negated && count > 1 ? 0 : count;
}

static size_t make_tests(const struct vantage *vantage, const struct expr *expr, bool is_negated,
			 struct quick_test *tests)
{
	bool is_equality = expr->kind == EXPR_EQUAL || expr->kind == EXPR_NOT_EQUAL;
	struct field field;

	tests[0] = (struct quick_test){.is_negated = is_negated};
	if (expr->kind == EXPR_HOLDS)
		return make_tests(vantage, expr->left, is_negated, tests);
	if (is_equality && is_constant(expr->right) && expr->right->number == 0)
		return make_tests(vantage, expr->left, is_negated != (expr->kind == EXPR_EQUAL),
				  tests);
	if (expr->kind == EXPR_MATCH)
		return test_comm(expr, is_negated, tests);
	if (is_equality || expr->kind == EXPR_LESS || expr->kind == EXPR_LESS_EQUAL)
		return test_comparison(vantage, expr, tests);
	tests[0].is_negated = !is_negated;
	return find_field(vantage, expr, &field) && test_range(&field, true, 0, 0, tests);
}

bool quick_tests_add(struct job *job, const struct vantage *vantage, const struct expr *condition)
{
	struct quick_test tests[2];
	size_t count = make_tests(vantage, condition, false, tests);

	if (count == 0 || job->test_count + count > ABI_QUICK_TESTS)
		return false;
	memcpy(&job->tests[job->test_count], tests, count * sizeof(*tests));
	job->test_count += count;
	return true;
}
