"""Synthetic eyes with exact masks, drawn a batch at a time on any torch device.

`pose` decides the geometry, `skin`, `eyeball`, `hair` and `surroundings` paint it, `scene` puts them
together, and `camera` spoils the result as real cameras do.
"""
