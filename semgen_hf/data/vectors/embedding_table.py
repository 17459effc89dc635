"""A Hugging Face model's input embeddings as word vectors."""

import os
from pathlib import Path

from semgen_hf.data.files import checkpoint_file
from semgen_hf.modeling.portable import check_files
from semgen_hf.modeling.pretrained import load_pretrained
from semgen_hf.modeling.word_table import WORD_TABLE_NAME, WordTable


def read_embedding_table(name: str | os.PathLike) -> WordTable:
    """Return a model's input embeddings as a word table, or the word table of one of our checkpoints.

    A token that is a whole word is named by that word, and the name of any other starts with "##".
    """
    check_files(name, [WORD_TABLE_NAME])
    try:
        table_file = checkpoint_file(name, WORD_TABLE_NAME)
        if table_file:
            return WordTable.load(table_file)
        model, tokenizer = load_pretrained(str(name), trust_remote_code=False)
    except (OSError, ValueError) as error:
        kind = "holds no model" if Path(name).is_dir() else "is neither a file nor a model that can be downloaded"
        raise FileNotFoundError(f"{name} {kind}. Give a file of vectors, a model's folder or a Hub id.") from error

    weights = model.get_input_embeddings().weight.detach().float()
    ids = list(range(min(len(tokenizer), len(weights))))
    texts = [text.strip() for text in tokenizer.batch_decode([[token] for token in ids])]
    spellings = tokenizer([f" {text}" for text in texts], add_special_tokens=False)["input_ids"]
    rows: dict[str, int] = {}
    for token, piece, text, spelling in zip(ids, tokenizer.convert_ids_to_tokens(ids), texts, spellings, strict=True):
        rows.setdefault(text if text and spelling == [token] else f"##{piece.removeprefix('##')}", token)
    return WordTable(list(rows), weights[list(rows.values())])
