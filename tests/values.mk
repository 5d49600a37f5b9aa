# The programs that the cases of system calls and of uncertain values trace, in build/user.

NO_LIBC := -O1 -nostdlib -static -fno-pie -no-pie -fno-stack-protector -Wl,-e,start

$(BUILD)/user/calls_ia32: tests/fixtures/user/calls32.c
	@mkdir -p $(@D)
	gcc -m32 $(NO_LIBC) -o $@ $<

$(BUILD)/user/calls_x32: tests/fixtures/user/calls32.c
	@mkdir -p $(@D)
	gcc $(NO_LIBC) -o $@ $<

$(BUILD)/user/doubts: tests/fixtures/user/doubts.c
	@mkdir -p $(@D)
	gcc -O2 -g -o $@ $<

TEST_INPUTS += $(addprefix $(BUILD)/user/,calls_ia32 calls_x32 doubts)
