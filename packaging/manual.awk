# Puts the options of `varsnoop --help` (the first file) in place of the line @OPTIONS@ of the
# manual page (the second), so that the two always agree.

function escaped(text) {
	gsub(/[\\*_]/, "\\\\&", text)
	return text
}

FNR == NR && /^[A-Z].*:$/ {
	heading = "## " escaped(substr($0, 1, length($0) - 1)) "\n\n"
}

FNR == NR && match($0, /^  (-., |    )--[a-z-]+/) {
	names = substr($0, 1, RLENGTH)
	rest = substr($0, RLENGTH + 1)
	sub(/^ +/, "", names)
	gsub(/-[a-zA-Z-]+/, "*&*", names)
	if (match(rest, /^ [^ a-z]+ /)) {
		names = names " _" substr(rest, 2, RLENGTH - 2) "_"
		rest = substr(rest, RLENGTH)
	}
	sub(/^ +/, "", rest)
	options = options heading names "\n\t" toupper(substr(rest, 1, 1)) escaped(substr(rest, 2)) ".\n\n"
	heading = ""
}

FNR != NR {
	print $0 == "@OPTIONS@" ? options : $0
}
