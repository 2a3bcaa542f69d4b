"""Editing state in plain Python: hit tests, drags, origins, undo and the queue. No Qt."""
