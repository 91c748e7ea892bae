"""How often `lexicon --phrases` gives a name of several words its labelled translation first."""

import argparse
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from projection import sentences
from sets import VAEALIGN, add_jobs, header, measure, row

from vaealign.formats.annotations.conll import Conll
from vaealign.formats.glossary import Glossary

LONGEST = 7


def names(sentence) -> list[str]:
    parsed = Conll().parse(sentence)
    return [parsed.text[start:end].lower() for start, end in parsed.spans]


def first_translations(folder: Path, *text: object) -> dict[str, str]:
    measure([*VAEALIGN, "train", "-q", *text], folder)
    measure([*VAEALIGN, "lexicon", "-q", "--phrases", str(LONGEST), "--top", "1", "-o", "terms.tsv"], folder)
    return {source.lower(): target.lower() for source, target in Glossary(bitext=folder / "terms.tsv")}


def main() -> None:
    jobs = add_jobs(argparse.ArgumentParser(description=__doc__)).parse_args().jobs
    header("target", "names", "right, in percent")
    with TemporaryDirectory() as scratch:
        folder, english = Path(scratch), sentences(jobs / "labels/europarl.en.conll")
        uses = Counter(name for sentence in english for name in names(sentence))
        asked = [name for name, count in uses.items() if count > 1 and " " in name]
        for language in ("de", "es"):
            other, labelled = sentences(jobs / f"labels/europarl.{language}.conll"), defaultdict(set)
            for one, translation in zip(english, other):
                for name in names(one):
                    labelled[name].update(names(translation))
            for side, text in (("src", english), ("tgt", other)):
                lines = (" ".join(token for token, _ in sentence) + "\n" for sentence in text)
                (folder / side).write_text("".join(lines), "utf-8")
            first = first_translations(folder, "-s", "src", "-t", "tgt")
            right = sum(first.get(name) in labelled[name] for name in asked)
            row(language, len(asked), f"{100 * right / len(asked):.1f}")
        print("\ndatabase:", first_translations(folder, "-i", jobs / "memories/SF-12-Test01.xlf")["database"])


if __name__ == "__main__":
    main()
