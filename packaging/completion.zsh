#compdef varsnoop
# zsh completion for varsnoop. Options come from its --help, and function names from its -F.

# Those of the kernel, module or program named so far.
_varsnoop_functions() {
	local option expl
	local -a target names

	for option in -k --vmlinux --symfs -m --module -x --exec; do
		(( $+opt_args[$option] )) || continue
		target+=($option "${${(Q)opt_args[$option]##*:}/#\~\//$HOME/}")
	done
	# A module's name is dropped, unless one has been typed, or a tracepoint's system.
	local bare='/^sdt_/!s/^[[:alnum:]_]+:([^:])/\1/'
	[[ $PREFIX != *:* ]] || bare=
	names=(${(f)"$(DEBUGINFOD_URLS= $program $target -F "${(Q)PREFIX}*" 2>/dev/null | sed -E "$bare")"})
	_wanted functions expl function compadd -a names
}

local program=${${(Q)words[1]}/#\~\//$HOME/} line short long argument help action
local -a specs match mbegin mend
local -i dashes=$words[(i)--]
local -A opt_args

if (( dashes < CURRENT )); then
	shift dashes words
	(( CURRENT -= dashes ))
	_normal
	return
fi

for line in ${(f)"$($program --help)"}; do
	[[ $line =~ '^  (-.|  )[, ] (--[a-z-]+) ([^ a-z]*) +(.*)' ]] || continue
	short=${match[1]// /} long=$match[2] argument=$match[3] help=${match[4]//(#m)[\[\]:]/\\$MATCH}
	case $long:$argument in
	*:FILE | --exec:*) action=_files ;;
	*:DIR | --cgroup:*) action='_files -/' ;;
	*:SPEC | *:POINT | *:RANGE) action=_varsnoop_functions ;;
	--module:*) action='{compadd /sys/module/*(N:t); _files}' ;;
	--pid:*) action=_pids ;;
	--uid:*) action=_users ;;
	--attach:*) action='(auto pmu fentry multi exits uretprobe)' ;;
	--color:*) action='(auto always never)' ;;
	--format:*) action='(text json folded trace-event)' ;;
	--count-by:*) action='_sequence compadd - comm pid tid ppid uid gid cpu cgroup caller site stack' ;;
	*) action=' ' ;;
	esac
	if [[ -z $argument || $argument == \[* ]]; then
		specs+=("*${long}[$help]" ${short:+"*${short}[$help]"})
	else
		specs+=("*${long}=[$help]:${argument}:$action" ${short:+"*${short}+[$help]:${argument}:$action"})
	fi
done
_arguments -s $specs '*:spec:_varsnoop_functions'
