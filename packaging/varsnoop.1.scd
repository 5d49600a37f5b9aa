varsnoop(1)

# NAME

varsnoop - print the variables of kernel and user functions as they run

# SYNOPSIS

*varsnoop* [_OPTION_]... _SPEC_... [*--* _COMMAND_ [_ARG_]...]

*varsnoop* [_OPTION_]... *--plan* _FILE_ [*--* _COMMAND_ [_ARG_]...]

*varsnoop* [_OPTION_]... *-F* [_GLOB_] | *-L* _RANGE_ | *-V* _POINT_ | *-l* | *--check*

# DESCRIPTION

*varsnoop* attaches a probe for each _SPEC_, prints a line for each hit until it
is stopped, and detaches. Names are resolved from DWARF where there is some, and
otherwise from BTF and symbols. It never writes to tracefs, and leaves nothing
behind even when it is killed. A _site_ is one place in the machine code that
gets a probe; a spec may have many.

Events go to standard output and all else to standard error. If one spec fails,
none is attached. A trace ends with a summary, in which _hits_ is exactly
_filtered_ + _limited_ + _recorded_ + _dropped_. A value that cannot be read is
shown as *(fault)*, *(null)* or *(unavailable)*, and one that may not be what the
spec means is marked *(uncertain)*. _missed_ counts the calls for which the
kernel ran no probe, or is *unknown*.

Tracing needs root, or CAP\_BPF and CAP\_PERFMON for function entries and
returns. *--check* says what this machine and user allow.

# SPECS

Put each spec in single quotes. A line of kprobe\_events or uprobe\_events is a
spec too.

```
spec  = [[GROUP:]EVENT=]point {value} [if EXPR]
point = [MODULE:]FUNC[@SRC][+OFFSET | :LINE | :* | ;PATTERN | %return]
      | SRC:LINE | SRC;PATTERN | 0xADDRESS | sdt_PROVIDER:NAME
value = [NAME=]fetch[:TYPE][@user] | $params | $vars
fetch = root {->MEMBER | .MEMBER | [EXPR]}
      | *fetch | &fetch | (C-TYPE)fetch | sizeof(...)
root  = (EXPR) | VARIABLE | $retval | $argN | $stack | $stackN
      | $comm | $current | $latency | %REG | @SYMBOL[+-OFF]
      | $pid | $tid | $ppid | $uid | $gid | $cgroup | $cpu | $now
      | container_of(EXPR, C-TYPE, MEMBER)
      | this_cpu_ptr(EXPR) | this_cpu_read(EXPR)
      | @ADDRESS | \\NUMBER | \\"TEXT" | +OFF(fetch) | +uOFF(fetch)
TYPE  = u8..u64 | s8..s64 | x8..x64 | u | s | x | char | bW@O/C
      | string | ustring | symbol | symstr | %pd | %pD | TYPE[EXPR]
      | errno | path | ipv4 | ipv6 | be16 | be32 | be64
      | hex(EXPR) | string(EXPR) | ustring(EXPR) | string[]
      | o | duration | enum(FAMILY) | flags(FAMILY) | raw
      | fd | sockaddr | sock | packet
EXPR  = values and constants under, tightest first:
        - + ~ !   * / %   + -   << >>   &   ^   |
        == != < <= > >= ~   &&   ||   ?:
```

_FUNC_ may be a glob. At *%return* a parameter has its value from entry.
A program's returns are probed where its code leaves, so exceptions, fibers and
Go are safe. A result that waits on an unknown tail call is *(tail\_call)*.
Arithmetic is C's, and a value with operators stands in parentheses. Constants
are numbers, "text", enumerators, -ENOENT, NULL, names such as SIGKILL and
GFP\_ATOMIC, and times such as 50ms. A _FAMILY_ is an enum, or a prefix such as
O\_ or SIG. A filter's test of a value that cannot be read is false.

# OPTIONS

@OPTIONS@

# EXIT STATUS

0 on success; 1 when something cannot be resolved, attached or written; 2 for
bad usage or syntax. With a _COMMAND_, its status. SIGINT, SIGQUIT, SIGTERM and
SIGHUP end a trace with 0, and any other signal with 128 plus its number.

# ENVIRONMENT

*DEBUGINFOD\_URLS*
	Servers to ask for debug info when a spec needs it.

*NIX\_DEBUG\_INFO\_DIRS*
	More folders, joined by colons, that hold debug files under _.build-id_.

*NO\_COLOR*
	Turns off colour on a terminal.

*VARSNOOP\_WITHOUT*
	Features of the kernel to do without, for tests: the names that *--check* gives on an older
	kernel, joined by commas, or _after-5.15_ for all that came later.

# EXAMPLES

The names that a command opens:

	varsnoop 'do\_sys\_openat2%return filename:string $retval' -- cat /etc/passwd

Slow reads, with the file:

	varsnoop 'vfs\_read%return file:path $retval if $latency > 10ms'

A library call:

	varsnoop -x libc 'getenv%return $retval:string' -- date

Resolve where the debug info is, and trace where it is not:

	varsnoop -k vmlinux --save-plan read.plan 'vfs\_read $vars'++
varsnoop --plan read.plan

# SEE ALSO

*perf-probe*(1), *bpftrace*(8), and the full reference in
_share/doc/varsnoop_ under the installation's prefix. There,
_troubleshooting.md_ explains messages, _limits.md_ has the limits, and
_CHANGELOG.md_ the steps for an upgrade.
