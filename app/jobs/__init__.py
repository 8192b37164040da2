"""The queue, and the processes that work it off."""
