"""Evidence from a pretrained multilingual encoder. Only `hub` imports transformers."""
