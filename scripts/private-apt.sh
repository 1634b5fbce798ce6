# shellcheck shell=bash
# Reads the distribution's repositories with no root and no change to the system. To be sourced.

# private_apt FOLDER TYPE fetches the lists of TYPE, deb or deb-src, into the absolute FOLDER, and fills the array
# apt_options with what makes apt use them.
private_apt() {
    rm -rf "$1"
    mkdir -p "$1"/{lists/partial,cache,parts}
    apt-get indextargets --no-release-info --format "$2 \$(REPO_URI) \$(RELEASE) \$(COMPONENT)" 'Created-By: Packages' |
        grep -E ' (main|universe)$' | sort -u >"$1/sources.list"
    apt_options=(-qq -o "Dir::Etc::SourceList=$1/sources.list" -o "Dir::Etc::SourceParts=$1/parts"
        -o "Dir::State::Lists=$1/lists" -o "Dir::Cache=$1/cache" -o "APT::Sandbox::User=$(id -un)"
        -o Acquire::Languages=none -o Acquire::Retries=3)
    # A third party's repository may have no sources or another key. Only the wanted packages must be found.
    apt-get "${apt_options[@]}" update 2>"$1/update.log" || true
}
