"""Running work in another process: the queue, its one dispatcher, and the worker."""
