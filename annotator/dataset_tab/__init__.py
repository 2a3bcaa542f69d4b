"""The Dataset tab, and the dialogs for bulk work on a project."""
