"""Label formats, import and export."""
