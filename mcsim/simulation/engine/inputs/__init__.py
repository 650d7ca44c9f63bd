"""The files that the user's code reads: noticing them, naming them, and holding them still."""
