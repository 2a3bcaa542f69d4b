"""Boxes, image loading, the store, naming layouts, splits and checks."""
