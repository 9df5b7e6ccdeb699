"""What the commands do. This is the only layer that knows tables, files and the cluster together."""
