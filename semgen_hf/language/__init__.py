"""What the rest of the package knows of a language: its sentences, words, forms, frequencies and capitals."""
