#!/bin/sh
# Repeats this run in the folder that you name. Any files that profile.toml names must be beside it.
exec testbed gauntlet --profile "$(dirname "$0")/profile.toml" --out "${1:?name a folder}"
