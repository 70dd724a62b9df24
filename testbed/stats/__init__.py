"""Numbers in, numbers out: no files, engines or nets."""
