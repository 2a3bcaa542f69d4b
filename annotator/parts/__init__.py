"""What several tabs build their pages and dialogs from."""
