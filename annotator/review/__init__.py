"""The Review tab: a page of images at a time."""
