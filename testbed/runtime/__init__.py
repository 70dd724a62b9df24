"""Where jobs run: in this process, in containers, or on a cluster."""
