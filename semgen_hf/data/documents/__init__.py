"""Texts to read, from plain text, Markdown, HTML, subtitles and EPUB."""
