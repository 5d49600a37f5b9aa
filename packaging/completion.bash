# shellcheck shell=bash
# bash completion for varsnoop. Options come from its --help, and function names from its -F.

# _varsnoop_functions PROGRAM PREFIX: those of the kernel, module or program named so far.
_varsnoop_functions() {
	local i word target=()

	for ((i = 1; i < COMP_CWORD - 1; i++)); do
		case ${COMP_WORDS[i]} in
		-[kmx] | --vmlinux | --module | --exec | --symfs)
			word=${COMP_WORDS[i + 1]}
			[[ $word != = ]] || word=${COMP_WORDS[i + 2]}
			target+=("${COMP_WORDS[i]}" "${word/#\~\//$HOME/}")
			;;
		esac
	done
	# bash ends a word at a colon, so what is before that is asked for, but not offered again.
	word=${COMP_LINE-}
	word=${word:0:${COMP_POINT-0}}
	word=${word##*[ \'\"=]}
	if [[ $word == *:"$2" && $word != *::* ]]; then
		DEBUGINFOD_URLS='' "$1" "${target[@]}" -F "$word*" 2>/dev/null | sed 's/.*://'
		return
	fi
	DEBUGINFOD_URLS='' "$1" "${target[@]}" -F "$2*" 2>/dev/null |
		sed -E '/^sdt_/!s/^[[:alnum:]_]+:([^:])/\1/'
}

_varsnoop() {
	local program=${1/#\~\//$HOME/} word=$2 option=$3 i words=() kind=''

	for ((i = 1; i < COMP_CWORD; i++)); do
		[[ ${COMP_WORDS[i]} == -- ]] || continue
		option=-o
		((i + 1 < COMP_CWORD)) || option=--
		break
	done
	[[ $option != = ]] || option=${COMP_WORDS[COMP_CWORD - 2]}
	case $option in
	--) kind='command' ;;
	-[kxo] | --vmlinux | --exec | --output | --file | --plan | --save-plan | --btf) kind='file' ;;
	-[sG] | --source | --symfs | --cgroup) kind=directory ;;
	-u | --uid) kind=user ;;
	-m | --module) kind='file' words=(/sys/module/*) words=("${words[@]##*/}") ;;
	-p | --pid) words=(/proc/[0-9]*) words=("${words[@]##*/}") ;;
	--attach) words=(auto pmu fentry multi exits uretprobe) ;;
	--color) words=(auto always never) ;;
	--format) words=(text json folded trace-event) ;;
	--count-by) words=(comm pid tid ppid uid gid cpu cgroup caller site stack) ;;
	-[tC] | --tid | --cpu | --comm | --duration | --interval | --buffer | --string-max | --rate | \
		--stack-size | \
		--sample | --max-* | --sum | --stats | --hist | --top | --filter | --depth) ;;
	*)
		if [[ $word != -* ]]; then
			mapfile -t COMPREPLY < <(_varsnoop_functions "$program" "$word")
			return
		fi
		mapfile -t words < <("$program" --help | sed -En 's/^  (-., |    )(--[a-z-]+).*/\2/p')
		;;
	esac
	[[ $kind != file && $kind != directory ]] || compopt -o filenames 2>/dev/null
	mapfile -t COMPREPLY < <(compgen ${kind:+-A "$kind"} -W "${words[*]}" -- "$word")
}

complete -F _varsnoop varsnoop
