#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "spec/point.h"
#include "tests/unit/spec_tree.h"

/* A text, and its readings in order. */
static const char *const points[][2] = {
	{"vfs_read", "function <vfs_read>"},
	{"  vfs_read+0x10 ", "function <vfs_read> +16"},
	{"g:e=vfs_read:12", "function <vfs_read> :12 group<g> event<e>"},
	{"f@fs/a.c%return", "function <f> file<fs/a.c> return"},
	{"f%return@a.c", "function <f> file<a.c> return"},
	{"f:3@a.c", "function <f> file<a.c> :3"},
	{"f@a.c+4", "function <f> file<a.c> +4"},
	{"_text+100%return", "function <_text> +100 return"},
	{"fs/read_write.c:462", "source file<fs/read_write.c> :462"},
	{"@Makefile:4", "source file<Makefile> :4"},
	{"8250_core.c:7", "source file<8250_core.c> :7 | function <8250_core.c> :7"},
	{"f.isra.0:3", "function <f.isra.0> :3 | source file<f.isra.0> :3"},
	{"f.isra.0", "function <f.isra.0>"},
	{"memcpy@GLIBC_2.14", "function <memcpy@GLIBC_2.14> | function <memcpy> file<GLIBC_2.14>"},
	{"memcpy@@GLIBC_2.14+4", "function <memcpy@@GLIBC_2.14> +4"},
	{"memcpy\\@GLIBC_2.2.5", "function <memcpy@GLIBC_2.2.5>"},
	{"c\\+\\+/a\\ b.cc:1", "source file<c++/a b.cc> :1"},
	{"f;rq=cpu_rq*", "function <f> pattern<rq=cpu_rq*>"},
	{"e=a/b.c;x\\ =\\ \\*p", "source file<a/b.c> pattern<x = \\*p> event<e>"},
	{"f;\"rq = a ? b : c\" rq", "function <f> pattern<rq = a ? b : c> (var <rq>)"},
	{"f;printk(\"a b\", c)* c", "function <f> pattern<printk(\"a b\", c)*> (var <c>)"},
	{"f;if(* +0(%di)", "function <f> pattern<if(*> (memory (reg <di>))"},
	{"dm-mod:dm_*%return", "function module<dm-mod> glob<dm_*> return"},
	{"9p:v9fs_open:2", "function module<9p> <v9fs_open> :2"},
	{"vfs_[rw]*", "function glob<vfs_[rw]*>"},
	{"f[[:digit:]]\\*", "function glob<f[[:digit:]]\\*>"},
	{"ns::c::m:4", "function <ns::c::m> :4"},
	{"ns::f(char const*, int)%return", "function <ns::f(char const*, int)> return"},
	{"v<int, a::b>::push x", "function <v<int, a::b>::push> (var <x>)"},
	{"c::operator[]", "function <c::operator[]>"},
	{"c::operator== a if a > 1",
	 "function <c::operator==> (var <a>) if {> (var <a>) (number 1)}"},
	{"operator<<+4", "function <operator<<> +4"},
	{"f[abi:cxx11]", "function <f[abi:cxx11]>"},
	{"\"operator new\"%return", "function <operator new> return"},
	{"<[T] as a::B>::f::{{closure}}", "function <<[T] as a::B>::f::{{closure}}>"},
	{"main.(*T).Run", "function <main.(*T).Run>"},
	{"0xffffffffffffff00%return", "address +-256 return"},
	{"%sdt_libc:setjmp", "sdt provider<libc> <setjmp>"},
	{"sdt_libc:mem*", "sdt provider<libc> glob<mem*> | function module<sdt_libc> glob<mem*>"},
	{"sdt_init:3", "function <sdt_init> :3"},
	{"p", "function <p>"},
	{"p:3 x", "function <p> :3 (var <x>)"},
	{"p:e=f", "function <f> group<p> event<e>"},
	{"p f", "kernel function <f> | function <p> (var <f>)"},
	{"r _text+16", "kernel function <_text> +16 return"},
	{"r:e getname", "kernel function <getname> return event<e>"},
	{"p:g/e m:f+8%return", "kernel function module<m> <f> +8 return group<g> event<e>"},
	{"p:g.e 0x10", "kernel address +16 group<g> event<e>"},
	{"p:my-g/ f", "kernel function <f> group<my-g>"},
	{"r10:kprobes/e f a=$retval",
	 "kernel function <f> return group<kprobes> event<e> active=10 a=(retval)"},
	{"r592:probe f", "function module<r592> <probe> (var <f>) | kernel function <f> return "
			 "event<probe> active=592"},
	{"r8169:rtl_open dev", "function module<r8169> <rtl_open> (var <dev>)"},
	{"p:u/e /a:b/c++:0x0000000000000010(0x20)",
	 "kernel offset </a:b/c++> +16 semaphore=32 group<u> event<e>"},
	{"p /bin/sh:16%return(32)", "kernel offset </bin/sh> +16 semaphore=32 return"},
	{"r \"/a b\":0x10", "kernel offset </a b> +16 return"},
};

/* What follows "f ", and its tree. */
static const char *const values[][2] = {
	{"$retval $arg2 $stack $stack0 $COMM $current $latency",
	 "(retval) (arg 2) (sp) (stack) (comm) (current) (latency)"},
	{"$params $arg* $vars", "params params vars"},
	{"n=a->b.c[2][-1]",
	 "n=(index (index (dot <c> (arrow <b> (var <a>))) (number 2)) (number -1 negative))"},
	{"*a->b &a[0] (*a).b", "(deref (arrow <b> (var <a>))) (address (index (var <a>) (number))) "
			       "(dot <b> (deref (var <a>)))"},
	{"((struct file *)$arg1)->f", "(arrow <f> (cast struct<file> *1 (arg 1)))"},
	{"(const char __user * const *) %SI", "(cast const <char> *2 (reg <si>))"},
	{"(unsigned long)a->b", "(cast <unsigned long> (arrow <b> (var <a>)))"},
	{"(t)-8(%bp) (a) b (a)->b",
	 "(cast <t> (memory -8 (reg <bp>))) (var <a>) (var <b>) (arrow <b> (var <a>))"},
	{"+0( +u0x10(+-8($stack)) ):string", "(memory (memory 16 user (memory -8 (sp)))):string"},
	{"@a @a+8 @a-8 @a->b @n.0.b", "(symbol <a>) (symbol <a> 8) (symbol <a> -8) (arrow <b> "
				      "(symbol <a>)) (dot <b> (symbol <n.0>))"},
	{"@0x10 @+0x20 @x.llvm.7 @\"a b\"", "(at 16) (file 32) (symbol <x.llvm.7>) (symbol <a b>)"},
	{"\\010 \\-1 \\\"a: b\\n\"", "(number 8 raw) (number -1 negative raw) (text <a: b\\n>)"},
	{"ns::g:u a:s16 a:x8[4] a:be32 a:b4@2/32",
	 "(var <ns::g>):u (var <a>):s16 (var <a>):x8[4] (var <a>):be32 (var <a>):b4@2/32"},
	{"a:%pd a:%pD a:string[3]@user a@user:char",
	 "(var <a>):dentry (var <a>):file (var <a>):string[3]@user (var <a>):char@user"},
	{"a:hex(4) a:string(b->n)",
	 "(var <a>):hex(number 4) (var <a>):string(arrow <n> (var <b>))"},
	{"(a+b*c<<1|d^e&1) (-a-~b)",
	 "{| {<< {+ (var <a>) {* (var <b>) (var <c>)}} (number 1)} {^ (var <d>) {& (var <e>) "
	 "(number 1)}}} {- {- (var <a>)} {~ (var <b>)}}"},
	{"((a)-(b)) ((a) * b) ((t)*b) (a * b) ((int)-b)",
	 "{- (var <a>) (var <b>)} {* (var <a>) (var <b>)} (cast <t> (deref (var <b>))) {* (var "
	 "<a>) (var <b>)} (cast <int> {- (var <b>)})"},
	{"(a?b:x) (a?b:x:c) (a?:b):x", "{? (var <a>) (var <b>) (var <x>)} {? (var <a>) (var <b>):x "
				       "(var <c>)} {? (var <a>) (var <b>)}:x"},
	{"(1u) (0x80000000) (2147483648) (-1u) (1UL)",
	 "(number 1 unsigned) (number 2147483648 unsigned) (number 2147483648 long) (number "
	 "4294967295 unsigned) (number 1 unsigned long)"},
	{"container_of(p, struct s, a.b)->c (s,a)p->c",
	 "(arrow <c> (cast struct<s> member<a.b> (var <p>))) (cast <s> member<a> (arrow <c> (var "
	 "<p>)))"},
	{"sizeof(struct s *) sizeof(*p) this_cpu_read(p) $pid",
	 "(sizeof struct<s> *1) (sizeof (deref (var <p>))) (cpu_read (var <p>)) (task <pid>)"},
	{"a:string[] a:u8[n] a:flags(O_) a:ustring($retval:s32)",
	 "(var <a>):string[] (var <a>):u8[(var <n>)] (var <a>):flags<O_> (var "
	 "<a>):ustring(retval):s32"},
	{"if a | 1 == 3", "if {== {| (var <a>) (number 1)} (number 3)}"},
	{"if=iface", "if=(var <iface>)"},
	{"if a||b&&!c&4==0",
	 "if {|| (var <a>) {&& (var <b>) {== {& {! (var <c>)} (number 4)} (number)}}}"},
	{"if(a || b) && (c)&1", "if {&& {|| (var <a>) (var <b>)} {& (var <c>) (number 1)}}"},
	{"if (a)->b <= (u8)&c", "if {<= (arrow <b> (var <a>)) (cast <u8> (address (var <c>)))}"},
	{"if $latency>1.5ms && -8(%bp):s32<-8",
	 "if {&& {> (latency) (number 1500000 long)} {< (memory "
	 "-8 (reg <bp>)):s32 (number -8 negative)}}"},
	{"if a == -ENOENT || a != -ERESTARTSYS",
	 "if {|| {== (var <a>) (number -2 negative)} {!= (var <a>) (number -512 negative)}}"},
	{"if a ~ \"\\\"\\x41\\*)\" && b >= 'c'",
	 "if {&& {~ (var <a>) (text <\"A\\*)>)} {>= (var <b>) (number 99)}}"},
	{"if a == NULL || b == 0644 || c == 'hi'",
	 "if {|| {|| {== (var <a>) (var <NULL>)} {== (var <b>) (number 420)}} {== (var <c>) (text "
	 "<hi>)}}"},
};

/* A text, the part under the caret, and words of the message. */
static const char *const errors[][3] = {
	{"f +0(+0()):string", ")", "single quotes"},
	{"f file-", "-", "single quotes"},
	{"f%return ->name", "-", "single quotes"},
	{"f :string", ":", "single quotes"},
	{"f x=", "", "single quotes"},
	{"f if  > 5", ">", "single quotes"},
	{"f $retvla", "$retvla", "did you mean '$retval'?"},
	{"f $arg0", "$arg0", "$arg1"},
	{"f $stack99999999999999999999", "$stack99999999999999999999", "limit of 2048"},
	{"f a:strnig", "strnig", "did you mean 'string'?"},
	{"f a:int", "int", "did you mean 's32'?"},
	{"f a:hex", "hex", "needs a length"},
	{"f a:hex(0)", "0", "1 or more"},
	{"f a:u8[0]", "0", "at least 1"},
	{"f a:u8[4096]", "4096", "fewer than 4096"},
	{"f a:b9@24/32", "b9@24/32", "does not fit"},
	{"f a:b1@0/12", "b1@0/12", "8, 16, 32 or 64"},
	{"f a, b", ",", "spaces separate values"},
	{"f a+b", "+", "stands in parentheses"},
	{"f a / b", "/", "stands in parentheses"},
	{"f (a ? b)", ")", "an operator or ':'"},
	{"f container_of(p, struct s)", ")", "and a member"},
	{"f a:flags(1)", "1", "flags(O_)"},
	{"f if min(a, b)", "(", "nothing can be called"},
	{"f n=$vars", "n=$vars", "several values"},
	{"f %return", "return", "FUNC%return"},
	{"f count > 5", ">", "'if' before a filter"},
	{"f \\0x10000000000000000", "0x10000000000000000", "64 bits"},
	{"f \\\"abc", "\\\"abc", "no closing"},
	{"f (struct *)a", "struct *", "names no type"},
	{"f%retrun", "%retrun", "did you mean '%return'?"},
	{"f:3%return", "f:3%return", "whole function"},
	{"f+1:2", "f+1:2", "only one of"},
	{"f:1x", "1x", "not a line number"},
	{"f:99999999999", "99999999999", "limit"},
	{"f+", "", "an offset"},
	{"f;", ";", "pattern"},
	{"f@", "@", "source file"},
	{"fs/open.c", "fs/open.c", ":LINE or ;PATTERN"},
	{"a.c:f", "a.c", "FUNC@SRC"},
	{"\"f", "\"", "never closed"},
	{"vfs_[rw x", "[", "never closed"},
	{"1e=f", "1e", "cannot name an event"},
	{"%return", "%return", "names no function"},
	{"%probe", "%probe", "sdt_PROVIDER:NAME"},
	{"p:e", "", "a function to probe"},
	{"p:e /bin/sh:main", "main", "-x PATH FUNC"},
	{"r5000:g/e f", "r5000", "at most 4096"},
	{"-:e", "-:", "no probe to delete"},
	{"f if a = 1", "=", "compare with =="},
	{"f if a and b", "and", "&&"},
	{"f if a # 1", "#", "the operators are"},
	{"f if 1 < a < 3", "1 < a < 3", "do not chain"},
	{"f if (a", "", "expected ')'"},
	{"f if a == -ENOENTT", "-ENOENTT", "did you mean '-ENOENT'?"},
	{"f if a > 5sec", "5sec", "50ms"},
	{"f if a == \"\\x00\"", "\\x00", "zero byte"},
	{"f\u00a0a", "\u00a0", "non-breaking space"},
	{"f if a == \u201cb\u201d", "\u201c", "smart quote"},
	{"f a\u2192b", "\u2192", "type ->"},
	{"f \xff", "\xff", "not UTF-8"},
	{"f \x1b", "\x1b", "control character"},
};

static const char *const ranges[][2] = {
	{"f", "function <f> to 4294967295"},
	{"f:2-5", "function <f> :2 to 5"},
	{"f@a.c:10+20", "function <f> file<a.c> :10 to 29"},
	{"m:f:1@a.c", "function module<m> <f> file<a.c> :1 to 4294967295"},
	{"fs/a-b.c:100-120", "source file<fs/a-b.c> :100 to 120"},
	{"fs/open.c", "source file<fs/open.c> to 4294967295"},
	{"f.part.0", "function <f.part.0> to 4294967295"},
};

static struct arena arena;

static const struct spec *parse(const char *text)
{
	const struct spec *spec;

	assert_int_equal(error_report(spec_parse(&arena, text, &spec)), 0);
	return spec;
}

static const char *readings(const struct spec *spec)
{
	assert_true(spec_survives_printing(&arena, spec));
	if (!spec->alternative)
		return spec_tree(&arena, spec);
	return arena_printf(&arena, "%s | %s", spec_tree(&arena, spec),
			    readings(spec->alternative));
}

static const char *under(const char *text, struct span span)
{
	return arena_strndup(&arena, text + span.start, span.length);
}

static void assert_refused(const char *text, const char *part, const char *words)
{
	const struct spec *spec;
	CLEANUP_ERROR struct error *error = spec_parse(&arena, text, &spec);
	CLEANUP_TEXT struct text message = {0};

	if (!error) {
		fail_msg("accepted: %s", text);
		return;
	}
	error_render(error, &message);
	if (error->kind != ERROR_USAGE || !strstr(text_string(&message), words) ||
	    (part && !equals(under(text, error->span), part)))
		fail_msg("expected '%s' at '%s' in\n%s", words, part, text_string(&message));
}

static void points_have_their_readings(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(points); i++)
		assert_string_equal(readings(parse(points[i][0])), points[i][1]);
}

static void values_and_filters_have_their_trees(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		assert_string_equal(readings(parse(arena_printf(&arena, "f %s", values[i][0]))),
				    arena_printf(&arena, "function <f> %s", values[i][1]));
}

static void spans_cover_exactly_their_parts(void **state)
{
	const char *text = "e=m:fn%return  n=((struct s *)p)->len:u8[2] if !(a) && b < 5ms ";
	const struct spec *spec = parse(text);
	const struct spec_value *value = spec->values.items;

	(void)state;
	assert_string_equal(under(text, spec->point.span), "m:fn%return");
	assert_string_equal(under(text, spec->point.name_span), "fn");
	assert_string_equal(under(text, value->span), "n=((struct s *)p)->len:u8[2]");
	assert_string_equal(under(text, value->fetch->span), "((struct s *)p)->len");
	assert_string_equal(under(text, value->fetch->name_span), "len");
	assert_string_equal(under(text, value->fetch->operand->cast.span), "struct s *");
	assert_string_equal(under(text, value->show.span), "u8[2]");
	assert_string_equal(under(text, spec->filter->span), "!(a) && b < 5ms");
	assert_string_equal(under(text, spec->filter->right->right->span), "5ms");
}

static void errors_point_at_the_cause_and_give_a_way_forward(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(errors); i++)
		assert_refused(errors[i][0], errors[i][1], errors[i][2]);
	assert_refused(" \t", NULL, "empty");
}

static const char *repeat(const char *before, const char *part, size_t count, const char *after)
{
	CLEANUP_TEXT struct text text = {0};

	while (count--)
		text_add(&text, part);
	return arena_printf(&arena, "%s%s%s", before, text_string(&text), after);
}

static void limits_hold_exactly(void **state)
{
	(void)state;
	parse(repeat("", "f", SPEC_MAX_LENGTH, ""));
	assert_refused(repeat("", "f", SPEC_MAX_LENGTH + 1, ""), NULL, "limit of 32768");
	assert_int_equal(parse(repeat("f", " a", SPEC_MAX_VALUES, ""))->values.count, 256);
	assert_refused(repeat("f", " a", SPEC_MAX_VALUES, " b"), "b", "limit of 256");
	parse(repeat("f a", "->b", SPEC_MAX_DEPTH - 1, ""));
	assert_refused(repeat("f a", "->b", SPEC_MAX_DEPTH, ""), NULL, "limit of 64");
	parse(repeat("f if a", "||a", SPEC_MAX_TERMS - 1, ""));
	assert_refused(repeat("f if a", "||a", SPEC_MAX_TERMS, ""), "a", "limit of 256");
	assert_refused(repeat("f ", "(", 30000, ""), "(", "limit of 64");
	assert_refused(repeat("f ", "*", 30000, ""), "*", "limit of 64");
	assert_refused(repeat("f ", "+0(", 10000, ""), "+", "limit of 64");
	assert_refused(repeat("f if ", "(", 30000, ""), "(", "limit of 64");
	assert_refused(repeat("f ", "a[", 10000, ""), "a", "limit of 64");
	assert_refused(repeat("f if ", "a?", 10000, ""), "a", "limit of 64");
	assert_refused(repeat("f if ", "!", 30000, ""), "!", "limit of 64");
}

static void line_ranges_are_read_as_perf_reads_them(void **state)
{
	static const char *const bad[] = {"", "f:5-4", "f:1+0", "f+3", "f;x", "f x", "f%return"};
	const struct line_range *range;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++) {
		assert_null(line_range_parse(&arena, ranges[i][0], &range));
		assert_string_equal(arena_printf(&arena, "%s to %u",
						 point_tree(&arena, &range->point), range->last),
				    ranges[i][1]);
	}
	assert_int_equal(range->alternative->point.kind, POINT_SOURCE);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		CLEANUP_ERROR struct error *error = line_range_parse(&arena, bad[i], &range);

		assert_non_null(error);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(points_have_their_readings),
		cmocka_unit_test(values_and_filters_have_their_trees),
		cmocka_unit_test(spans_cover_exactly_their_parts),
		cmocka_unit_test(errors_point_at_the_cause_and_give_a_way_forward),
		cmocka_unit_test(limits_hold_exactly),
		cmocka_unit_test(line_ranges_are_read_as_perf_reads_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
