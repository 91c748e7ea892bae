"""Print a bitext without the pairs that look least like translations.

Usage: python filter_corpus.py BITEXT SHARE_TO_DROP > clean.bitext
"""

import sys

import vaealign

sys.stdout.reconfigure(encoding="utf-8")
corpus = vaealign.Corpus(vaealign.Files(bitext=sys.argv[1]), keep_text=True, skip_long=True)
aligner = vaealign.train(corpus, "fast")  # the noisy text itself will do

# Lower is better. A pair with an empty side has the worst scores.
scores = [pair.forward_score + pair.reverse_score for pair in aligner.details(corpus)]
worst_first = sorted(range(len(scores)), key=scores.__getitem__, reverse=True)
dropped = set(worst_first[: round(float(sys.argv[2]) * len(scores))])
for line, (source, target) in enumerate(corpus.texts()):
    if line not in dropped:
        print(source.strip(), "|||", target.strip())
