"""From graphs to arrays of numbers. This folder holds the transforms that all jobs share."""
