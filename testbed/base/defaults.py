"""Defaults that the commands show in --help, which must not load the modules that use them."""

PROFILE = "laptop"
EDIT_SAMPLES = 1_500_000
