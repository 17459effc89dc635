"""The systems of the Semantics-Generator paper (Zhang et al.), with the figures that it prints for them."""

TITLES = {
    "constant": "Constant answer",
    "nearest_gloss": "Nearest gloss",
    "seed": "Seed",
    "s_i": "S+I",
    "s_h": "S+H",
    "s_g": "S+G",
    "s_g_ch": "S+G+CH",
    "s_i_adaptive": "S+I-Adaptive",
    "s_i_attention": "S+I-Attention",
    "semgen": "Semantics-Generator",
    "semgen_pretrained": "Semantics-Generator, pre-trained",
    "no_characters": "Without characters",
    "vector_only": "Word vector only",
    "no_gate": "Without the gate",
    "state_zeros": "Starts from zeros",
    "state_word": "Starts from the word",
    "state_context": "Starts from the context",
    "usage": "Usage alone",
    "parallel": "Parallel-Shared",
    "hir_du": "Hir-Shared-DU",
    "hir_ud": "Hir-Shared-UD",
}
CONTROLS = ("constant", "nearest_gloss")

# The paper's BLEU / ROUGE-L on the whole test split of Oxford
TABLE_3 = {
    "seed": "12.28 / 16.03",
    "s_i": "12.10 / 16.34",
    "s_h": "12.22 / 15.91",
    "s_g": "12.30 / 16.56",
    "s_g_ch": "12.36 / 16.77",
    "s_i_adaptive": "12.42 / 16.51",
    "s_i_attention": "12.36 / 16.54",
    "semgen": "15.73 / 21.56",
    "semgen_pretrained": "16.00 / 21.94",
}
TABLE_5 = {"semgen": "16.00 / 21.94", "no_characters": "15.93 / 21.38", "vector_only": "14.16 / 18.83"}
FIGURE_4 = ("semgen", "no_gate")
FIGURE_5 = ("semgen", "state_word", "state_context", "state_zeros")
FIGURE_7 = ("s_g_ch", "s_i_attention", "semgen")
# The paper's perplexity / BLEU / ROUGE-L on Oxford-2019
TABLE_7 = {
    "definition": {
        "semgen": "41.15 / 13.85 / 20.67",
        "parallel": "40.42 / 13.96 / 20.81",
        "hir_du": "42.67 / 13.57 / 20.41",
        "hir_ud": "39.67 / 13.40 / 20.54",
    },
    "usage": {
        "usage": "258.33 / 12.96 / 14.04",
        "parallel": "237.64 / 13.49 / 14.32",
        "hir_du": "227.71 / 13.51 / 14.47",
        "hir_ud": "244.80 / 13.26 / 14.31",
    },
}
GROUPS = {
    "table3": tuple(TABLE_3),
    "ablations": tuple(dict.fromkeys([*TABLE_5, *FIGURE_4, *FIGURE_5])),
    "table7": tuple(dict.fromkeys([*TABLE_7["definition"], *TABLE_7["usage"]])),
}
# The first system of each pair should be better at the task: the paper finds so, or the second is a control.
CLAIMS = (
    *((system, control, "definition") for system in ("semgen", "semgen_pretrained") for control in CONTROLS),
    *(("semgen", other, "definition") for other in ("s_g_ch", "s_i_adaptive", "s_i_attention")),
    ("semgen_pretrained", "semgen", "definition"),
    *(("semgen", other, "definition") for other in GROUPS["ablations"] if other != "semgen"),
    ("no_characters", "vector_only", "definition"),
    ("parallel", "semgen", "definition"),
    *((system, "usage", "usage") for system in ("parallel", "hir_du", "hir_ud")),
    *(("hir_du", other, "usage") for other in ("parallel", "hir_ud")),
)


def title_of(system: str) -> str:
    return TITLES.get(system, system)
