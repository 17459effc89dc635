"""WordNet, SemCor, Wiktionary and running text, and the rows made from them."""
