"""What people do to a bank: audit, clean, review, correct, erase, undo, verify and back up."""
