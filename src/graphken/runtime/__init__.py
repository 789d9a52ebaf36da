"""Threads, devices, the disk, several processes, and progress bars."""
