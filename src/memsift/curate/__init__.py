"""What people do to a bank: correct, erase, undo, back up, and check that it worked."""
