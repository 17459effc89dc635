"""Readers that turn plain text, Markdown, HTML, subtitles and EPUB into paragraphs and sentences."""
