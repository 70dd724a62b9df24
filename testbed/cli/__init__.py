"""Arguments, output and exit codes. Commands import what they need late, to keep --help quick."""
