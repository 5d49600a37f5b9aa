# shellcheck shell=bash
# What a case's steps can call, besides programs. docs/testing.md lists these. Starting a program
# takes 40 ms under emulation, so they keep to the shell's own commands where they can.

# What differs between the architectures: the prefix of a system call's entry, the call that makes
# a folder, some registers, and the numbers of system calls.
# shellcheck disable=SC2034
if [ "$HOSTTYPE" = aarch64 ]; then
	SYS=__arm64_sys MKDIR=sys_mkdirat UNLINK=sys_unlinkat DISPATCH=invoke_syscall OUTERMOST=el0t_64_sync
	ANCHOR=_stext BLACKLISTED=el1h_64_sync_handler
	ARG1=%x0 ARG2=%x1 ARG3=%x2 RESULT=%x0 PRESERVED=%x19 PC=%pc
	declare -A NR=([close]=57 [write]=64 [read]=63 [lseek]=62 [dup]=23 [kill]=129 [mmap]=222 [socket]=198 [clone]=220)
else
	SYS=__x64_sys MKDIR=sys_mkdir UNLINK=sys_unlink DISPATCH=do_syscall_64 OUTERMOST=entry_SYSCALL_64
	ANCHOR=_text BLACKLISTED=do_int3
	ARG1=%di ARG2=%si ARG3=%dx RESULT=%ax PRESERVED=%bx PC=%ip
	declare -A NR=([close]=3 [write]=1 [read]=0 [lseek]=8 [dup]=32 [kill]=62 [mmap]=9 [socket]=41 [clone]=56)
fi

# await COMMAND...: return once COMMAND succeeds. The case's time-out bounds the wait.
await() {
	local idle
	exec {idle}<> <(:)
	until "$@"; do read -rt 0.03 -u "$idle"; done
	exec {idle}>&-
}

# file_has FILE TEXT
file_has() {
	[[ -e $1 && $(<"$1") == *"$2"* ]]
}

# defer COMMAND...: run it when the case ends, after its processes have; last deferred runs first.
defer() {
	printf '%s\n' "${*@Q}" >>"${deferred:?}"
}

put() {
	echo "$2" >"$1"
}

# Refuses what would change the machine that runs the tests.
in_guest() {
	[ -n "${CASE_CGROUP-}" ] || { echo "${FUNCNAME[1]} is for guests only" >&2; return 1; }
}

# has FEATURE: whether tests/kernels gives this kernel the feature.
has() {
	[[ " $FEATURES " == *" $1 "* ]]
}

# setting NAME VALUE: a sysctl, for this case.
setting() {
	local file=/proc/sys/${1//.//}
	in_guest && defer put "$file" "$(<"$file")" && put "$file" "$2"
}

unload_module() {
	[ ! -d "/sys/module/${1//-/_}" ] || busybox rmmod "$1"
}

# load_module NAME [PARAMETER]...: one of the kernel's own modules, for this case.
load_module() {
	in_guest && defer unload_module "$1" && modprobe "$@"
}

# load_fixture [gcc|split|clang]: the module of known values, for this case. Its DWARF can be found,
# by build ID, only while the kernel's can.
load_fixture() {
	local id file=$FIXTURE/${1-gcc}/vs-fixture.ko
	in_guest && defer unload_module vs_fixture && busybox insmod "$file" || return
	[ -d /usr/lib/debug/boot ] || return 0
	id=/usr/lib/debug/.build-id/$(<"${file%/*}/build-id").debug
	busybox mkdir -p "${id%/*}" && busybox ln -sf "$file" "$id" && defer busybox rm -f "$id"
}

# fixture_line MARK: the number of the fixture's source line whose comment says "at: MARK".
fixture_line() {
	busybox grep -hn "at: $1 " "$TOP"/tests/fixtures/module/*.c | busybox cut -d: -f1
}

mount_tracefs() {
	in_guest && busybox mount -t tracefs tracefs /sys/kernel/tracing
}

mount_debugfs() {
	in_guest && busybox mount -t debugfs debugfs /sys/kernel/debug
}

# kprobe_events LINE...: define probes with the kernel's own tracer, for this case.
kprobe_events() {
	local line tracing=/sys/kernel/tracing
	[ -e $tracing/kprobe_events ] || mount_tracefs || return
	defer put $tracing/trace ''
	defer put $tracing/kprobe_events ''
	defer put $tracing/events/enable 0
	for line; do echo "$line" >>$tracing/kprobe_events || return; done
}

tracer_is_ready() {
	[[ $(<"$WORK/tracer.err") =~ Tracing\ [0-9]+\ site ]] || ! kill -0 "$tracer" 2>/dev/null
}

# start COMMAND...: run a varsnoop in the background, and return once its probes are live. Its
# process is $tracer, and its output collects in tracer.out and tracer.err.
start() {
	: >"$WORK/tracer.err"
	(
		trap - INT QUIT
		exec "$@" >"$WORK/tracer.out" 2>"$WORK/tracer.err"
	) &
	tracer=$!
	await tracer_is_ready
	file_has "$WORK/tracer.err" 'Tracing ' || { cat "$WORK/tracer.err" >&2; return 1; }
}

# finish: wait for that varsnoop to end, and give its output and status as this step's.
finish() {
	local status=0
	wait "$tracer" 2>/dev/null || status=$?
	busybox cat "$WORK/tracer.out"
	busybox cat "$WORK/tracer.err" >&2
	return $status
}

# stop [SIGNAL]: the same, after a signal (INT by default).
stop() {
	kill -s "${1-INT}" "$tracer" && finish
}

# against_kprobe_events ACTION...: trace one workload with $lines, which are in the group "oracle",
# through varsnoop and through the kernel's own tracer. Prints the events if both saw the same.
against_kprobe_events() {
	local tracing=/sys/kernel/tracing values='s/^ *workload-[0-9]+ [^:]*: (\w+): \([^)]*\)/\1/p'
	kprobe_events "${lines[@]:?}" && put $tracing/events/oracle/enable 1 || return
	varsnoop -o ours "${lines[@]}" -- workload "$@" || return
	put $tracing/events/oracle/enable 0
	# The kernel's tracer names a task by its last name, so it also shows the calls before exec.
	sed -nE "$values" $tracing/trace | tail -n "$(wc -l <ours)" >theirs
	# It does not mark an array of strings that goes on.
	sed -nE "$values" ours | sed 's/}\.\.\./}/' | diff theirs - >&2 && cat theirs
}

# calls_against_returns GLOB FILE... -- COMMAND...: run the command alone, and with the glob's entries
# and returns traced in each file. Fails unless its output and status are the same. Prints
# "FUNCTION CALLS RETURNS" where those differ.
calls_against_returns() {
	local glob=$1 specs=() file
	for file in "${@:2}"; do
		[ "$file" = -- ] && break
		specs+=(-x "$file" "$glob" "$glob%return")
	done
	shift $((${#specs[@]} / 4 + 2))
	"$@" >untraced 2>/dev/null
	echo $? >>untraced
	varsnoop -q --json -o counts --max-probes 20000 --count-by comm "${specs[@]}" -- "$@" >traced
	echo $? >>traced
	diff untraced traced >&2 && grep -q '"type":"count"' counts || return
	tail -n 1 counts | grep -o '"event":"[^"]*","hits":[0-9]*' | busybox awk -F '"' '
		{ name = $4; sub(/_[0-9]+$/, "", name); hits = substr($7, 2) }
		sub(/__return$/, "", name) { sub(/_[0-9]+$/, "", name); returns[name] += hits; calls[name] += 0; next }
		{ calls[name] += hits }
		END { for (name in calls) if (calls[name] != returns[name]) print name, calls[name], returns[name] + 0 }'
}

# addresses NAME [VMLINUX]: each address of a symbol, lowest first, as 0xHEX.
addresses() {
	local map=/proc/kallsyms
	if [ $# = 2 ]; then
		map=${2%/*}/System.map-${2##*/vmlinux-}
		[ -e "$map" ] || map=${2%/*}/../lib/modules/${2##*/vmlinux-}/System.map
	fi
	LC_ALL=C grep -E " $1(\s|$)" "$map" | busybox sed 's/^/0x/; s/ .*//'
}

# body_offset: the offset, in any function, of what follows the call to ftrace,
# where the arguments are still in place.
body_offset() {
	local offset=5
	! has arm64 || offset=8
	! grep -qE '^CONFIG_(X86_KERNEL_IBT|ARM64_BTI_KERNEL)=y' "$IMAGE/boot/config-$RELEASE" || offset=$((offset + 4))
	echo $offset
}

# build_id FILE
build_id() {
	readelf -n "$1" 2>/dev/null | sed -n 's/.*Build ID: //p'
}

# is_in_call PID NUMBER: whether the process is asleep in that system call.
is_in_call() {
	[[ $(<"/proc/$1/syscall") == "$2 "* ]]
}

# slow_read FIFO: make it, and have a workload read 5 bytes from it that take at least 50 ms to come.
slow_read() {
	local reader pipe
	busybox mkfifo "$1" && exec {pipe}<>"$1" || return
	workload read "$1" 64 &
	reader=$!
	await file_has "/proc/$reader/comm" workload && await is_in_call "$reader" "${NR[read]}"
	busybox sleep 0.05
	printf hello >&"$pipe"
	wait "$reader" && exec {pipe}>&-
}

# recipe HEADING: the command that the cookbook gives under that heading, for bash -c.
recipe() {
	local line
	line=$(busybox sed -n "\|^## $1\$|,/^## /s/^# //p" "$TOP/docs/cookbook.md")
	[[ $line == "varsnoop "* ]] && echo "exec $line"
}

# fleet_commands HEADING N: the Nth block of commands under that heading of docs/fleets.md.
fleet_commands() {
	busybox awk -v heading="## $1" -v wanted="$2" '
		/^## / { is_here = $0 == heading }
		is_here && /^```/ { fences++; next }
		is_here && fences == 2 * wanted - 1' "$TOP/docs/fleets.md"
}

# instructions FILE FUNCTION: a point for each of its instructions that takes a probe.
instructions() {
	local address rest first=
	objdump -d --no-show-raw-insn --disassemble="$2" "$1" | while read -r address rest; do
		[[ $address =~ ^[0-9a-f]+:$ && $rest != *nop* ]] || continue
		first=${first:-0x${address%:}}
		echo "$2+$((0x${address%:} - first))"
	done
}
