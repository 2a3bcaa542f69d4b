"""The Train tab: starting runs, watching them and comparing their scores."""
