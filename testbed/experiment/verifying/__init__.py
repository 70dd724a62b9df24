"""Checks that what a folder says follows from its games. One Audit collects what was checked, wrong, and left out."""
