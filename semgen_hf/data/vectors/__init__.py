"""Reading and writing word vectors."""
