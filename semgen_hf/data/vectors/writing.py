"""Writing word vectors in word2vec's binary format, which gensim loads."""

import os
from collections.abc import Iterable

from semgen_hf.data.files import write_whole
from semgen_hf.modeling.word_table import WordTable

HEADER_WIDTH = 24


def write_vectors(chunks: Iterable[WordTable], path: str | os.PathLike) -> int:
    """Write the vectors to a file, and return the number of words.

    The format ends a word at a space, so a phrase gets underscores.
    """
    count = size = 0
    with write_whole(path, "wb") as stream:
        stream.seek(HEADER_WIDTH)  # The header comes last, once the words are counted.
        for chunk in chunks:
            rows = zip(chunk.words, chunk.rows().numpy().astype("<f4", copy=False), strict=True)
            stream.writelines(b"%s %s\n" % (b"_".join(word.encode().split()), row.tobytes()) for word, row in rows)
            count, size = count + len(chunk.words), chunk.size
        stream.seek(0)
        # Zeros pad the header, since word2vec's own reader would take spaces after it for an empty first word.
        stream.write(f"{count} {size}\n".zfill(HEADER_WIDTH).encode())
    return count
