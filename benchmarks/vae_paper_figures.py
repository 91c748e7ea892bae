"""The figures in Tables 2 to 7 of Ngo Ho and Yvon (2020), and the `train` options of each row.

The paper names a direction by the generated language first, so its En-Fr is our reverse direction.
"""

ROWS = {
    "IBM-1 Giza++": "--preset ibm1",
    "IBM1+NN": "--preset ibm1-nn",
    "IBM1+NN+BPE": "--preset ibm1-nn --units bpe",
    "IBM1+VAE+BPE": "--preset ibm1-vae",
    "IBM1+VAE+BPE+SP": "--preset ibm1-vae --share",
    "IBM1+VAE+BPE+SP+AC": "--preset ibm1-vae --share --agreement 1",
    "Fastalign": "--preset ibm1 --set tension=4 --set null_probability=0.08",
    "HMM Giza++": "--preset hmm",
    "HMM+NN": "--preset hmm-nn",
    "HMM+NN+BPE": "--preset hmm-nn --units bpe",
    "HMM+VAE+BPE": "--preset hmm-vae",
    "HMM+VAE+BPE+SP": "--preset hmm-vae --share",
    "HMM+VAE+BPE+SP+AC": "--preset hmm-vae --share --agreement 1",
}
MONO = "--mono-source mono.src --mono-target mono.tgt"
for model in ("IBM1+VAE+BPE+SP", "HMM+VAE+BPE+SP"):
    ROWS[f"{model}+Mono"] = f"{ROWS[model]} {MONO}"
    ROWS[f"{model}+Mono+Noise"] = f"{ROWS[model]} {MONO} --denoise"

# AER: En-Fr, Fr-En, GDF, En-Ro, Ro-En, GDF.
TABLE_2 = {
    "IBM-1 Giza++": (40.0, 33.9, 25.1, 56.0, 53.5, 51.1),
    "IBM1+NN": (27.9, 27.2, 17.8, 46.3, 44.9, 38.3),
    "IBM1+NN+BPE": (25.7, 24.0, 14.6, 43.4, 40.4, 34.4),
    "IBM1+VAE+BPE": (33.4, 34.3, 24.9, 56.3, 55.6, 51.3),
    "IBM1+VAE+BPE+SP": (22.1, 23.8, 16.8, 49.3, 51.4, 45.2),
    "IBM1+VAE+BPE+SP+AC": (22.8, 23.6, 17.8, 49.1, 49.2, 43.3),
}
TABLE_3 = {
    "Fastalign": (15.1, 16.2, 14.2, 33.3, 32.9, 30.4),
    "HMM Giza++": (11.9, 11.9, 8.5, 33.3, 36.3, 32.4),
    "HMM+NN": (11.8, 11.1, 9.7, 30.6, 40.1, 34.3),
    "HMM+NN+BPE": (9.8, 10.4, 9.1, 34.4, 29.3, 29.4),
    "HMM+VAE+BPE": (18.9, 12.9, 13.9, 50.2, 38.6, 42.7),
    "HMM+VAE+BPE+SP": (12.9, 12.2, 11.7, 37.5, 38.0, 37.0),
    "HMM+VAE+BPE+SP+AC": (11.4, 10.8, 9.6, 35.5, 38.8, 35.1),
}
# Fr-En: unaligned words, accuracy, precision, recall. The paper never defines its "+Joint" row.
TABLE_4 = {
    "IBM1+NN": (3836, 74.0, 8.7, 49.7),
    "IBM1+NN+BPE": (3633, 75.8, 10.1, 54.4),
    "IBM1+VAE+BPE": (6596, 57.4, 7.5, 73.2),
    "IBM1+VAE+BPE+SP": (5621, 64.2, 9.0, 75.1),
    "IBM1+VAE+BPE+SP+AC": (5622, 64.3, 9.1, 76.0),
    "HMM+NN": (2994, 80.4, 13.1, 58.1),
    "HMM+NN+BPE": (4835, 70.7, 12.2, 87.5),
    "HMM+VAE+BPE": (6591, 58.6, 8.7, 84.9),
    "HMM+VAE+BPE+SP": (6581, 59.0, 9.1, 89.3),
    "HMM+VAE+BPE+SP+AC": (5579, 65.5, 10.4, 86.0),
}
# Precision, recall and F-measure, each for En-Ro, Ro-En and GDF.
TABLE_5 = {
    "IBM-1 Giza++": (58.8, 49.9, 73.8, 35.1, 43.5, 36.5, 43.9, 46.4, 48.8),
    "IBM1+NN": (57.7, 60.0, 75.7, 50.0, 50.9, 51.9, 53.6, 55.1, 61.6),
    "IBM1+NN+BPE": (63.9, 64.1, 80.4, 50.6, 55.6, 55.3, 56.5, 59.5, 65.5),
    "IBM1+VAE+BPE": (56.6, 53.9, 79.5, 35.4, 37.6, 35.0, 43.6, 44.3, 48.6),
    "IBM1+VAE+BPE+SP": (60.6, 57.8, 76.2, 43.5, 41.8, 42.7, 50.7, 48.5, 54.8),
    "IBM1+VAE+BPE+SP+AC": (61.3, 58.9, 76.9, 43.5, 44.6, 44.8, 50.8, 50.8, 56.6),
}
# Agreed links, their share of En-Fr and of Fr-En, and the intersection's AER.
TABLE_6 = {
    "HMM Giza++": (4683, 72.6, 75.5, 7.5),
    "HMM+NN": (4771, 73.2, 76.7, 7.4),
    "HMM+NN+BPE": (4040, 75.0, 80.2, 10.4),
    "HMM+VAE+BPE": (3160, 69.1, 76.0, 18.7),
    "HMM+VAE+BPE+SP": (3586, 86.2, 86.5, 13.0),
    "HMM+VAE+BPE+SP+AC": (3989, 83.6, 84.8, 10.1),
}
# Reconstruction accuracy and AER, for En-Ro and then Ro-En.
TABLE_7 = {
    "IBM1+VAE+BPE+SP": (84.6, 49.3, 93.0, 51.4),
    "IBM1+VAE+BPE+SP+Mono": (98.1, 49.1, 98.1, 47.8),
    "IBM1+VAE+BPE+SP+Mono+Noise": (98.4, 48.8, 97.9, 47.6),
    "HMM+VAE+BPE+SP": (95.5, 37.5, 97.5, 38.0),
    "HMM+VAE+BPE+SP+Mono": (98.5, 37.9, 98.1, 38.0),
    "HMM+VAE+BPE+SP+Mono+Noise": (98.8, 36.3, 97.5, 36.5),
}
