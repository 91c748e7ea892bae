"""Translation memories and bilingual documents: TMX, and XLIFF 1.2 and 2."""
