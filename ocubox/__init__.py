"""The command line and entry point."""
