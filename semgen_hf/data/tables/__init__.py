"""Reading and writing users' tables, in many file formats."""
