"""Takes a training request, runs its job, and stores the version."""
