# shellcheck shell=sh
# The part of docker/run that chooses the folders to mount. Each is mounted at its own path, so that a path means
# the same inside as outside. A folder that is reached through a link is mounted under that name too.

newline='
'
# The paths to mount, one on each line.
folders=

real_path() (cd -P -- "$1" 2>/dev/null && pwd -P)
typed_path() (cd -L -- "$1" 2>/dev/null && pwd -L)

# A mount must not hide the image's own files.
can_keep_its_path() {
    case $1 in
    / | /bin | /sbin | /lib | /lib64 | /etc | /usr | /usr/bin | /usr/sbin | /usr/lib | /usr/lib64) false ;;
    /opt | /opt/testbed | /opt/testbed/* | /dev | /dev/shm | *"$newline"*) false ;;
    esac
}

is_shared() (
    set -f
    IFS=$newline
    for folder in $folders; do
        case $1/ in "$folder"/*) return 0 ;; esac
    done
    return 1
)

# Shares a folder under its real path, and under the given one.
share() {
    real=$(real_path "$1") || fail "$1: is not a folder that you may enter, so the container cannot be given it"
    can_keep_its_path "$real" || fail "$1: cannot be mounted at its own path in the container; name a folder within it"
    is_shared "$real" || folders=$folders$real$newline
    # After a link, `..` leads elsewhere for the shell than for other programs.
    if typed=$(typed_path "$1") && [ "$(real_path "$typed")" = "$real" ] && can_keep_its_path "$typed"; then
        is_shared "$typed" || folders=$folders$typed$newline
    fi
}

# Shares each folder of a list that is separated by colons.
share_all() {
    rest=$1:
    while [ -n "$rest" ]; do
        [ -z "${rest%%:*}" ] || share "${rest%%:*}"
        rest=${rest#*:}
    done
}

# If this word is a path that enters a shared folder through a link outside it, shares that name as well.
share_other_name() {
    rest=${1#--*=}/
    start=
    while [ -n "$rest" ]; do
        start=$start${rest%%/*}/
        rest=${rest#*/}
        real=$(real_path "$start") || break
        if is_shared "$real" && can_keep_its_path "$real"; then share "$start"; fi
    done
}

# Prints the option of `docker run` that mounts the folder $1 at $2. With SELinux, $3 is not empty.
# --mount takes a folder whose name has a colon, but only --volume can label one for SELinux.
mount_option() {
    if [ -z "$3" ]; then
        printf '%s' "--mount=type=bind,$(csv_field "source=$1"),$(csv_field "target=$2")"
        return
    fi
    case $1$2 in *:*) fail "$2: cannot be mounted under SELinux, because its path has a colon" ;; esac
    case $(real_path "$HOME")/ in
    "${1%/}"/*) fail "$1: holds your home, which SELinux must not label for containers; use a subfolder" ;;
    esac
    printf '%s' "--volume=$1:$2:z"
}

csv_field() {
    printf '"%s"' "$(printf %s "$1" | sed 's/"/""/g')"
}
