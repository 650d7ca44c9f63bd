"""Statistics of replicates, which lie along an array's last axis. NaN marks a missing one."""
