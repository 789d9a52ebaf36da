"""What every suite needs: jobs, stored results, the docs' tables, and timing."""
