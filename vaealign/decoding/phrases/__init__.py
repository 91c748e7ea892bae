"""Phrase pairs that are consistent with the links, and the terms among them."""
