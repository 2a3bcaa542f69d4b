"""The files by which Ocubox knows its own folders."""

STORE_FILE = "ocubox.sqlite"
LINK_FILE = "ocubox-server.json"
"""Stands for the store in the folder of a project that is on a server."""
EXPORT_FILE = "ocubox-export.json"
"""Lies in every finished export, and lists its files."""
RUN_MODEL = "model.onnx"
"""Appears in a run's folder once it has finished."""
