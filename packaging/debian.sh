# shellcheck shell=bash
# Unpacking Debian's packages without installing them, from any suite on the system's own mirror.

apt=(-o APT::Sandbox::User=root)

die() {
	echo "${0##*/}: $*" >&2
	exit 2
}

# use_suite SUITE [ARCHITECTURE]: from here on, packages come from that suite alone. Its lists are
# kept in the current folder, so the system's own stay as they are.
use_suite() {
	local mirror
	# shellcheck disable=SC2016
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' 'Origin: Debian' | sed -n 1p)
	[ -n "$mirror" ] || die "apt knows no Debian 12 mirror; run apt-get update"
	[[ $1 != *-security ]] || mirror=${mirror%/}-security
	mkdir -p lists/partial
	echo "deb $mirror $1 main" >suite.list
	apt=(-o APT::Sandbox::User=root -o "Dir::Etc::SourceList=$PWD/suite.list" -o Dir::Etc::SourceParts=-
		-o "Dir::State::Lists=$PWD/lists" -o Dir::State::status=/dev/null
		-o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache=)
	[ $# = 1 ] || apt+=(-o "APT::Architecture=$2" -o "APT::Architectures=$2")
	apt-get "${apt[@]}" update -qq >&2
}

# packages_named PATTERN: those that a shell pattern matches, in the order of their versions.
packages_named() {
	local name
	apt-cache "${apt[@]}" pkgnames "${1%%\**}" | sort -V | while read -r name; do
		# shellcheck disable=SC2053
		[[ $name != $1 ]] || echo "$name"
	done
}

dependencies() {
	LC_ALL=C apt-cache "${apt[@]}" depends "$1" | sed -n 's/.*Depends: //p'
}

# with_dependencies PACKAGE...: after use_suite, these and all that they need.
with_dependencies() {
	LC_ALL=C apt-get "${apt[@]}" install --simulate --no-install-recommends "$@" | sed -nE 's/^Inst (\S+).*/\1/p'
}

# unpack FOLDER PACKAGE...: FOLDER is made anew. Fails if a package cannot be downloaded.
# FOLDER/DEBIAN gets what dpkg-shlibdeps needs to know of the libraries.
unpack() {
	local folder=$1 package list
	shift
	echo "${0##*/}: downloading $*" >&2
	rm -rf "$folder" ./*.deb
	apt-get "${apt[@]}" -o Acquire::Retries=3 download -qq "$@" >&2 || return
	mkdir -p "$folder/DEBIAN"
	for package in ./*.deb; do
		dpkg-deb -x "$package" "$folder" || die "cannot unpack $package"
		for list in shlibs symbols; do dpkg-deb -I "$package" $list >>"$folder/DEBIAN/$list" 2>/dev/null || :; done
	done
	rm ./*.deb
}
