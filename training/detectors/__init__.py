"""The networks that the Train tab offers, each behind the one contract."""
